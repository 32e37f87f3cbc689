#include "signatures.h"

#include <string.h>

static const Signature SIGNATURES[] = {
    {" strcmp ", "s:s1 s:s2", true},
    {" strncmp ", "n:s1 n:s2 z:n", true},
    {" memcmp bcmp ", "b:s1 b:s2 z:n", true},
    {" strlen ", "s:s", true},
    {" strcoll strcasecmp strverscmp ", .parameters = "s:s1 s:s2"},
    {" strncasecmp ", .parameters = "n:s1 n:s2 z:n"},
    {" strstr strcasestr ", .parameters = "s:haystack s:needle"},
    {" strchr strrchr ", .parameters = "s:s i:c"},
    {" strspn strcspn strpbrk ", .parameters = "s:s s:set"},
    {" strdup atoi atol atof puts ", .parameters = "s:s"},
    {" strtol strtoul strtoll strtoull ", .parameters = "s:s p:end i:base"},
    {" strtod ", .parameters = "s:s p:end"},
    {" getenv ", .parameters = "s:name"},
    {" system ", .parameters = "s:command"},
    {" popen ", .parameters = "s:command s:mode"},
    {" fnmatch ", .parameters = "s:pattern s:name i:flags"},
    {" regcomp ", .parameters = "p:regex s:pattern i:flags"},
    {" regexec ", .parameters = "p:regex s:text z:count p:matches i:flags"},
    {" getaddrinfo ", .parameters = "s:host s:service p:hints p:result"},
    {" open open64 dlopen access ", .parameters = "s:path i:flags"},
    {" openat openat64 ", .parameters = "i:folder s:path i:flags"},
    {" fopen fopen64 gzopen gzopen64 ", .parameters = "s:path s:mode"},
    {" stat stat64 lstat lstat64 ", .parameters = "s:path p:status"},
    {" fstatat fstatat64 ", .parameters = "i:folder s:path p:status i:flags"},
    {" opendir unlink rmdir chdir ", .parameters = "s:path"},
    {" realpath ", .parameters = "s:path p:result"},
    {" rename ", .parameters = "s:from s:to"},
    {" read ", .parameters = "i:fd p:buffer z:size"},
    {" write ", .parameters = "i:fd b:bytes z:size"},
    {" pread pread64 pwrite pwrite64 ", .parameters = "i:fd p:buffer z:size z:offset"},
    {" fsync fdatasync ", .parameters = "i:fd"},
    {" sleep ", .parameters = "i:seconds"},
    {" usleep ", .parameters = "i:microseconds"},
    {" qsort ", .parameters = "p:items z:count z:size p:compare"},
    {" sqlite3_prepare sqlite3_prepare_v2 ", .parameters = "p:db n:sql i:size p:statement p:tail"},
    {" sqlite3_prepare_v3 ", .parameters = "p:db n:sql i:size i:flags p:statement p:tail"},
    {" sqlite3_exec ", .parameters = "p:db s:sql p:callback p:context p:error"},
    {" PQexec PQsendQuery mysql_query ", .parameters = "p:connection s:sql"},
};

const Signature *signature_of(const char *function)
{
    g_autofree char *word = g_strconcat(" ", function, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNATURES); i++)
        if (strstr(SIGNATURES[i].names, word))
            return &SIGNATURES[i];
    return NULL;
}
