/* Java's thread dumps, from jstack, jcmd or SIGQUIT:
 *
 *   "worker" #12 prio=5 tid=0x00007fd8 nid=0x2835 waiting for monitor entry
 *      java.lang.Thread.State: BLOCKED (on object monitor)
 *       at shop.Cart.add(Cart.java:61)
 *       - waiting to lock <0x069ec1bcb0> (a java.util.ArrayList)
 *       - locked <0x069ec1bbb8> (a java.lang.Object)
 *
 * The JVM's own threads have no frames, and so are left out. */
#include "jstack.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Dump *dump;
    /* All their strings are the Recording's. */
    GHashTable *owners; /* a lock's id -> tid */
    GHashTable *wanted; /* tid -> a lock's id */
    GHashTable *named;  /* a thread's name -> tid, or 0 if several have it */
    const char *lock;   /* that this thread waits for or on, in words */
    const char *lock_id;
    const char *cycle_lock; /* of which the JVM's report on a deadlock is about to name the owner */
    bool in_thread, blocked;
    bool at_safepoint; /* otherwise threads are read one by one, and owners may have changed */
    bool has_let_go;   /* in Object.wait, of a monitor that is still to be listed as locked */
} JavaDump;

/* The thread's id, in C's notation; or NULL. That of the system is preferred. */
static const char *id_in_title(const char *line)
{
    static const char *const KEYS[] = {" nid=", " Id=", " t@", " #"};
    const char *after_number = after_digits(after_prefix(line, "#"));
    if (after_number && after_prefix(after_number, " \"")) /* Thread.dump_to_file */
        return line + 1;
    for (size_t i = 0; *line == '"' && i < G_N_ELEMENTS(KEYS); i++) {
        const char *key = g_strrstr(line, KEYS[i]);
        if (key && memchr(line + 1, '"', key - line) && after_digits(key + strlen(KEYS[i])) &&
            !g_str_has_suffix(key, "\":"))
            return key + strlen(KEYS[i]);
    }
    return NULL;
}

bool jstack_marks(const char *line)
{
    line = after_spaces(line);
    return after_prefix(line, "Full thread dump ") ||
           after_prefix(line, "java.lang.Thread.State:") ||
           (id_in_title(line) && (strstr(line, " nid=") || strstr(line, "\"Reference Handler\"")));
}

static void end_thread(JavaDump *java)
{
    Dump *dump = java->dump;
    Call call = java->blocked           ? (Call){.name = CALL_LOCK}
                : dump->frames->len > 0 ? java_frames_wait(dump)
                                        : (Call){0};
    if (g_strcmp0(call.name, CALL_LOCK) == 0 && java->lock_id) {
        call.on = java->lock;
        g_hash_table_insert(java->wanted, GINT_TO_POINTER(dump->thread.tid), (char *)java->lock_id);
    }
    dump->thread.state = THREAD_RUNNING;
    if (call.name)
        dump_set_wait(dump, call);
    dump_end_thread(dump);
    java->lock = java->lock_id = NULL;
    java->in_thread = java->blocked = java->has_let_go = false;
}

static void end_dump(JavaDump *java)
{
    end_thread(java);
    for (unsigned i = 0; i < java->dump->samples->len; i++) {
        Sample *sample = &g_array_index(java->dump->samples, Sample, i);
        gpointer lock = g_hash_table_lookup(java->wanted, GINT_TO_POINTER(sample->tid));
        int owner = lock ? GPOINTER_TO_INT(g_hash_table_lookup(java->owners, lock)) : 0;
        /* A thread that has just been given the lock may still be in the queue. */
        sample->holder = owner == sample->tid ? 0 : owner;
    }
    dump_end_pause(java->dump, 1);
    g_hash_table_remove_all(java->owners);
    g_hash_table_remove_all(java->wanted);
    g_hash_table_remove_all(java->named);
}

/* The text between the first `open` and the last `close`, or NULL. */
static const char *text_between(const JavaDump *java, const char *line, char open, char close)
{
    const char *start = strchr(line, open), *end = strrchr(line, close);
    g_autofree char *text = start && end > start ? g_strndup(start + 1, end - start - 1) : NULL;
    return recording_text(java->dump->recording, text);
}

static void start_thread(JavaDump *java, const char *title, const char *id)
{
    Dump *dump = java->dump;
    int tid = (int)(strtoull(id, NULL, 0) % INT_MAX);
    end_thread(java);
    if (dump_has_thread(dump, tid))
        end_dump(java);
    gpointer name = (gpointer)text_between(java, title, '"', '"');
    g_hash_table_insert(java->named, name,
                        GINT_TO_POINTER(g_hash_table_contains(java->named, name) ? 0 : tid));
    dump->thread.tid = tid;
    dump->thread.name = name;
    java->in_thread = true;
    java->at_safepoint = *title != '#';
}

/* "java.lang.Object@69ec1bbb8", much as Java would print it. */
static void set_lock(JavaDump *java, const char *line, const char *id)
{
    const char *class = text_between(java, line, '(', ')'), *address = after_prefix(id, "0x");
    g_autofree char *words = class && address
                                 ? g_strdup_printf("%s@%s", after_prefix(class, "a ") ?: class,
                                                   address + strspn(address, "0"))
                                 : NULL;
    java->lock = words ? recording_text(java->dump->recording, words) : id;
    java->lock_id = id;
}

/* What follows "- ". A thread in Object.wait is listed with the monitor that it has let go of. */
static void read_lock(JavaDump *java, const char *line)
{
    static const char *const WANTING[] = {"waiting to lock", "waiting to re-lock", NULL};
    const char *id = text_between(java, line, '<', '>');
    if (after_prefix(line, "waiting on the Class initialization"))
        java->blocked = true;
    if (!id)
        return;
    if (after_prefix(line, "locked") || *line == '<') {
        if (java->has_let_go && *line != '<')
            java->lock_id = id;
        else if (id != java->lock_id && java->at_safepoint)
            g_hash_table_insert(java->owners, (char *)id, GINT_TO_POINTER(java->dump->thread.tid));
        java->has_let_go = false;
    } else if (after_prefix(id, "no object reference")) {
        java->has_let_go = !after_prefix(line, "waiting to lock");
    } else if (after_prefix(line, "waiting") || after_prefix(line, "parking")) {
        java->blocked |= starts_with_any(line, WANTING);
        set_lock(java, line, id);
    }
}

/* Without -l, only the report on a deadlock tells who owns a ReentrantLock. */
static void read_cycle(JavaDump *java, const char *line)
{
    const char *id = after_prefix(line, "waiting for ownable synchronizer ");
    g_autofree char *own = id ? g_strndup(id, strcspn(id, ",")) : NULL;
    if (java->cycle_lock && after_prefix(line, "which is held by ")) {
        gpointer tid = g_hash_table_lookup(java->named, text_between(java, line, '"', '"'));
        if (tid)
            g_hash_table_insert(java->owners, (char *)java->cycle_lock, tid);
    }
    java->cycle_lock = recording_text(java->dump->recording, own);
}

static void read_line(JavaDump *java, char *line)
{
    /* Frames after these are a deadlock's, again, or those of an exception in a log. */
    static const char *const ENDINGS[] = {"JNI global", "Java-level deadlock", "Exception", "Error",
                                          NULL};
    Dump *dump = java->dump;
    const char *rest;
    if (after_prefix(line, "Full thread dump ")) {
        end_dump(java);
    } else if ((rest = id_in_title(line))) {
        start_thread(java, line, rest);
    } else if (!java->in_thread) {
        read_cycle(java, line);
    } else if ((rest = after_prefix(line, "at "))) {
        if (!java_frame_add(dump, (char *)rest)) {
            dump_pass_over(dump);
            dump->cut = "a frame could not be read";
        }
    } else if ((rest = after_prefix(line, "- "))) {
        read_lock(java, rest);
    } else if ((rest = after_prefix(line, "java.lang.Thread.State: "))) {
        java->blocked = after_prefix(rest, "BLOCKED");
    } else if (after_prefix(line, "Mounted virtual thread")) { /* its frames follow its carrier's */
        g_ptr_array_set_size(dump->frames, 0);
    } else if (contains_any(line, ENDINGS)) {
        end_thread(java);
    }
}

bool jstack_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    JavaDump java = {&dump, owners, wanted, .named = named};
    for (char *line; (line = dump_next_line(&dump));)
        read_line(&java, line);
    end_dump(&java);
    return dump_finish(&dump, error);
}
