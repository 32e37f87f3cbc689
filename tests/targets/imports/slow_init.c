/* An extension that is slow to start. */
#include <Python.h>
#include <unistd.h>

static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "slow_init"};

PyMODINIT_FUNC PyInit_slow_init(void)
{
    usleep(400000);
    return PyModule_Create(&module);
}
