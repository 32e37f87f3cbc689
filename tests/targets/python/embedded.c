/* embedded [thread] CODE: runs CODE in a Python that is linked in. It names two of Python's
 * variables, so against libpython the linker makes copy relocations. */
#include <Python.h>

#include <pthread.h>

extern char _PyRuntime[];

static PyObject *host_callback(PyObject *self, PyObject *function)
{
    PyObject *result = PyObject_CallObject(function, NULL);
    Py_XDECREF(result);
    Py_RETURN_NONE;
}

static void *host_run(void *source)
{
    static PyMethodDef method = {"host_callback", host_callback, METH_O};
    volatile char first_byte = _PyRuntime[0];
    Py_Initialize();
    PyObject *globals = PyModule_GetDict(PyImport_AddModule("__main__"));
    PyDict_SetItemString(globals, "host_callback", PyCFunction_New(&method, NULL));
    PyObject *code = Py_CompileString(source, "job.py", Py_file_input);
    if (!code || !PyCode_Check(code) || !PyEval_EvalCode(code, globals, globals))
        PyErr_Print();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc == 2)
        host_run(argv[1]);
    else if (pthread_create(&thread, NULL, host_run, argv[2]) == 0)
        pthread_join(thread, NULL);
}
