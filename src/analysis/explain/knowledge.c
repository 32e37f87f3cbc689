/* What libraries do, in plain words, and what an expert would ask about it.
 * docs/extending.md shows a new row. The first row that fits wins, so one that uses others
 * (compiling a regex allocates) stands above them. */
#include "hints.h"

#define SYNC_CALLS "fsync fdatasync sync_file_range syncfs sync msync"
#define READ_CALLS "read pread64 readv preadv recvfrom recvmsg"
#define WRITE_CALLS "write pwrite64 writev pwritev sendto sendmsg sendfile"
#define OPENING "fopen* fclose open open64 openat* close close_nocancel std::basic_filebuf::open "
#define FREEING "free cfree int_free operator?delete* rust_dealloc std::*::~* core::ptr::drop_in_* "

const HintRule HINT_RULES[] = {
    {"deadlocked", .when = IF_DEADLOCKED,
     .question = "Can every thread take these locks in the same order, and each only once?"},
    {"in what looks like a deadlock", .when = IF_SEEMS_DEADLOCKED,
     .question = "Can every thread take these locks in the same order, and release each of them?"},
    {"waiting for a child that is stuck on a full pipe", .when = IF_PIPE_UNREAD,
     .question = "Only this process could read that pipe, so each waits for the other. Could it "
                 "read all of the child's output first, or send that to a file?"},
    {"waiting for a child that waits for its input", .when = IF_PIPE_UNCLOSED,
     .question = "Only this process could write to that pipe, so each waits for the other. Could "
                 "it flush or close the pipe first?"},
    {"waiting for a lock on a file", .when = IF_LOCKED, .calls = "flock fcntl",
     .object = OBJECT_OF_CALL,
     .question = "Could the process that holds it let go sooner, or would a shared lock do?"},
    {"waiting for a lock", .when = IF_LOCKED, .object = OBJECT_OF_CALL,
     .question = "Could the holder do its slow work outside the lock, or could the lock be split?"},
    {"the kernel polling for io_uring requests", .functions = "io_uring?submission?poller",
     .question = "SQPOLL keeps a CPU busy until sq_thread_idle has passed. Do requests come often "
                 "enough to be worth that?"},
    {"the kernel doing io_uring requests", .functions = "io_uring?worker",
     .question = "These requests cannot finish at once. Could they be fewer, or move less data?"},
    {"syncing the database's files", .calls = SYNC_CALLS, .within = "sqlite3* */libsqlite3*",
     .object = OBJECT_OF_CALL,
     .question = "SQLite syncs at every commit, and outside a transaction every statement "
                 "commits. Could one BEGIN ... COMMIT hold many rows?"},
    {"syncing to disk", .calls = SYNC_CALLS, .object = OBJECT_OF_CALL,
     .question = "Must each write reach the disk before the next? Could one sync cover many?"},
    {"looking up a host name", .functions = "getaddrinfo gethostbyname* getnameinfo",
     .question = "Is it the same name each time? Could the address be kept?"},
    {"starting a process", .calls = "fork vfork execve",
     .functions = "system do_system popen posix_spawn* fork "
                  "std::process::Command::*",
     .question = "Could one process handle many items, or a library call do the job?"},
    {"starting threads", .functions = "pthread_create* std::thread::_M_start_thread",
     .question = "Could a pool of threads be kept and reused?"},
    {"polling", .when = IF_POLLING,
     .question = "Could it block until there is something to do, with no short timeout?"},
    {"polling", .calls = "sched_yield",
     .question = "Could it block on a condition variable until there is something to do?"},
    {"sleeping in a loop", .when = IF_ALWAYS_ASLEEP,
     .question = "Is it polling? Could it block until the event comes? If not, is the delay "
                 "needed each time?"},
    {"sleeping", .when = IF_ASLEEP,
     .question = "What is the delay for? Could it be shorter, or end when the event comes?"},
    {"throwing exceptions",
     .functions = "cxa_throw cxa_rethrow cxa_allocate_exception Unwind_RaiseException "
                  "Unwind_Resume* gxx_personality_v0 std::__throw_* rust_panic*",
     .question = "Is this an ordinary case? A test or a returned error costs far less than a "
                 "throw."},
    {"compiling a regex",
     .functions = "regcomp re_compile_* pcre*_compile* std::__detail::_Compiler::* "
                  "std::*basic_regex::basic_regex std::*basic_regex::_M_compile regex::*::new",
     .also = "regfree std::*basic_regex::~basic_regex",
     .question = "Is the pattern the same each time? Could it be compiled once and kept?"},
    {"matching a regex",
     .functions = "regexec* pcre*_exec pcre2_match* std::regex_* std::__detail::_Executor::* "
                  "std::__detail::__regex_algo_impl regex::*",
     .question = "Would a plain string test do, or rule out most of the input first?"},
    {"reopening a file", .when = IF_SAME_OBJECT, .calls = "open openat openat2 creat",
     .also = OPENING, .object = OBJECT_OF_CALL,
     .question = "It is the same file each time. Could it stay open, or be read once and kept?"},
    {"opening and closing files", .calls = "open openat openat2 creat close", .functions = OPENING,
     .object = OBJECT_OF_CALL,
     .question = "Are they the same files again and again? Could they stay open?"},
    {"checking files", .calls = "stat lstat newfstatat statx access faccessat* readlink*",
     .also = "stat stat64 lstat* fstatat* access", .object = OBJECT_OF_CALL,
     .question = "Can the answer have changed since the last check? Could it be kept?"},
    {"deleting files", .calls = "unlink unlinkat rmdir", .object = OBJECT_OF_CALL,
     .question = "Is a temporary file made for each item? Could one serve many?"},
    {"listing folders", .calls = "getdents*", .functions = "readdir* opendir scandir* glob glob64",
     .object = OBJECT_OF_CALL, .question = "Could the listing be made once and kept?"},
    {"making tiny reads", .when = IF_TINY, .calls = READ_CALLS, .also = "read pread* recv",
     .object = OBJECT_OF_CALL,
     .question = "Each is a system call for a few bytes. Could a buffer read many at once?"},
    {"making tiny writes", .when = IF_TINY, .calls = WRITE_CALLS,
     .also = "write pwrite* send fflush std::*::flush std::endl", .object = OBJECT_OF_CALL,
     .question = "Each is a system call for a few bytes. Could they be buffered, with no flush "
                 "after each?"},
    {"connecting", .calls = "connect", .object = OBJECT_OF_CALL,
     .question = "Could one connection be kept and reused?"},
    {"waiting for the other end", .when = IF_POLLING_PEER, .object = OBJECT_OF_CALL,
     .question = "Why is it slow? Could requests be fewer or batched, or work go on meanwhile?"},
    {"waiting for input", .when = IF_WAITING, .calls = READ_CALLS, .object = OBJECT_OF_CALL,
     .question = "Why is the other end slow? Could requests be batched, or work go on meanwhile?"},
    {"waiting to write", .when = IF_WAITING, .calls = WRITE_CALLS, .object = OBJECT_OF_CALL,
     .question = "The other end is not keeping up. Could it be faster, or be sent less?"},
    {"waiting for a child process", .calls = "wait4 waitid", .object = OBJECT_OF_CALL,
     .question = "What is the child doing (--children)? Could several run at once?"},
    {"keeping a client waiting", .when = IF_HOLDING_CLIENT,
     .calls = "epoll_* poll ppoll select pselect6 futex semop semtimedop",
     .question = "What is it waiting for: a timer, or a lock that another process holds?"},
    {"reading", .calls = READ_CALLS, .functions = "read pread pread64 readv recv",
     .object = OBJECT_OF_CALL, .question = "Is all of it needed, and is it read only once?"},
    {"writing", .calls = WRITE_CALLS, .functions = "write pwrite pwrite64 writev send",
     .object = OBJECT_OF_CALL,
     .question = "Is all of this output needed? Could it go in fewer, larger writes?"},
    {"logging", .functions = "syslog vsyslog* spdlog::*",
     .question = "Does anyone read these messages? Could a level test skip them?"},
    {"compressing or decompressing",
     .functions = "deflate inflate lzma_code BZ2_bz* ZSTD_*ompress* LZ4_*ompress*",
     .question = "Would a lower level or a faster format do? Is the same data handled twice?"},
    {"reading or writing JSON", .functions = "serde_json::* nlohmann::*",
     .question = "Is the same data converted more than once? Could the result be kept?"},
    {"sorting",
     .functions = "qsort* msort_with_tmp* std::sort std::stable_sort std::__introsort_loop "
                  "std::__*insertion_sort std::*list::sort core::slice::sort::* *slice::*::sort* "
                  "alloc::slice::*sort*",
     .question = "Is the same data sorted again and again? Would one sort, a heap or a minimum "
                 "do?"},
    {"converting dates and times",
     .functions = "localtime* mktime strftime* strptime tz_convert tzset*",
     .question = "Is it the same second or date each time? Could the result be kept?"},
    {"parsing text",
     .functions = "*scanf *scanf_internal strtod* strtof* strtol* strtoul* atoi atof std::sto? "
                  "std::*stoll std::*::sto? std::*istream::operator>>* std::*istream::_M_extract "
                  "core::num::dec2flt::* core::str::*::parse",
     .question = "Is the same text parsed more than once? Could the value be kept?"},
    {"formatting text",
     .functions = "*printf *printf_chk *printf_internal printf_fp* std::*ostream::operator<<* "
                  "std::*ostream::_M_insert std::__ostream_insert std::operator<<* "
                  "std::*ostringstream::* std::*basic_stringstream::* std::*to_string "
                  "std::*format* fmt::* core::fmt::* alloc::fmt::*",
     .question = "Is all of this text read by anyone? Could it be made only when it is needed?"},
    {"copying a container",
     .functions = "std::_Rb_tree::_M_copy std::_Hashtable::_M_assign* std::uninitialized_copy "
                  "std::__uninitialized_copy_a std::vector::operator= alloc::*::clone "
                  "<alloc::*Clone>::clone <hashbrown::*Clone>::clone hashbrown::*::clone* "
                  "std::collections::*::clone *::to_vec",
     .also = FREEING "std::vector::vector",
     .question = "Is the copy needed? Could it be passed by reference, borrowed or moved?"},
    {"shifting the elements of an array",
     .functions = "std::vector::erase std::vector::_M_erase std::vector::_M_insert_aux "
                  "alloc::vec::Vec::remove alloc::vec::Vec::insert",
     .question = "Each insert or removal moves all that follows. Would a deque, or one pass, do?"},
    {"growing a container",
     .functions = "std::vector::_M_realloc_* std::_Hashtable::_M_rehash* *RawVec*::grow_* "
                  "*::reserve_rehash",
     .question = "Is the final size known? Could the room be reserved once?"},
    {"scanning a string",
     .functions = "strlen* strnlen* wcslen* strchr* strrchr* strstr* strcat* strspn* strcspn* "
                  "std::*basic_string::find* core::str::iter::* <core::str::iter::* "
                  "core::str::count::*",
     .question = "Each call starts from the first character. Could the length or position be "
                 "kept?"},
    {"searching a list one by one",
     .functions = "std::find std::find_if std::__find_if std::count lfind *slice*::contains",
     .question = "Would a hash table, a set or a binary search do?"},
    {"comparing strings", .functions = "strcmp* strncmp* strcasecmp* strncasecmp* strcoll*",
     .question = "Is this a search, one by one? Would a hash table, or a number as the key, do?"},
    {"looking up keys",
     .functions = "std::*map::find std::*map::operator[] std::*map::at std::*set::find "
                  "std::*set::count std::*map::count std::collections::*::get",
     .question = "Is the same key looked up more than once? Would a cheaper key or an array do?"},
    {"creating and destroying", .when = IF_TEMPORARY, .object = OBJECT_OF_TYPE,
     .question = "Could one object be made once and reused?"},
    {"allocating and freeing memory",
     .functions = "malloc calloc realloc free cfree int_malloc int_free int_realloc *memalign "
                  "aligned_alloc operator?new* operator?delete* rust_alloc* rust_dealloc "
                  "rust_realloc alloc::alloc::*",
     .question = "Could one buffer or object be reused, or live on the stack?"},
    {"filling memory", .functions = "memset* bzero std::fill std::fill_n",
     .question = "Must all of it be cleared, and each time?"},
    {"copying memory", .functions = "memcpy* memmove* mempcpy* strcpy* strncpy* stpcpy*",
     .question = "Could the data be used where it is?"},
    {"reading the clock", .functions = "clock_gettime* gettimeofday vdso_* std::chrono::*::now",
     .question = "Is it spinning until a set time? Could it sleep, or look less often?"},
    {"computing math functions", .functions = "*/libm.so* */libm-2* */ieee754/*",
     .question = "Are the inputs often the same? Could the results be kept, or put in a table?"},
};

const unsigned HINT_RULE_COUNT = G_N_ELEMENTS(HINT_RULES);
