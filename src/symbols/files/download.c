/* Debug files from debuginfod servers. The client library is loaded only when it is wanted: it
 * brings 29 more libraries with it, and need not be installed otherwise. */
#include "symbols/module.h"

#include <errno.h>

typedef struct Client Client;
typedef int ClientProgress(Client *client, long done, long total);

struct Downloader {
    DownloadProgress *progress;
    const char *module; /* whose file is being fetched */
    Client *client;     /* NULL without the library */
    Client *(*begin)(void);
    void (*end)(Client *client);
    void (*set_progress)(Client *client, ClientProgress *progress);
    void (*set_data)(Client *client, void *data);
    int (*find)(Client *client, const unsigned char *build_id, int size, char **path);
};

static void *client_function(const char *name)
{
    return library_function("libdebuginfod.so.1", name, false);
}

static int on_progress(Client *client, long done, long total)
{
    void *(*get_data)(Client *) = client_function("debuginfod_get_user_data");
    const Downloader *downloader = get_data ? get_data(client) : NULL;
    return downloader && !downloader->progress(downloader->module, done, total);
}

Downloader *downloader_new(DownloadProgress *progress)
{
    Downloader *downloader = g_new(Downloader, 1);
    *downloader = (Downloader){
        .progress = progress,
        .begin = client_function("debuginfod_begin"),
        .end = client_function("debuginfod_end"),
        .set_progress = client_function("debuginfod_set_progressfn"),
        .set_data = client_function("debuginfod_set_user_data"),
        .find = client_function("debuginfod_find_debuginfo"),
    };
    bool whole = downloader->begin && downloader->set_progress && downloader->set_data;
    downloader->client = whole ? downloader->begin() : NULL;
    if (downloader->client) {
        downloader->set_data(downloader->client, downloader);
        downloader->set_progress(downloader->client, on_progress);
    }
    return downloader;
}

void downloader_free(Downloader *downloader)
{
    if (downloader->client)
        downloader->end(downloader->client);
    g_free(downloader);
}

int module_download(Module *module, const void *build_id, size_t size, char **path)
{
    Downloader *downloader = module->downloader;
    if (!downloader->client) {
        module_note(module, "DEBUGINFOD_URLS is set, but libdebuginfod is missing. Install it "
                            "(libdebuginfod1 on Debian) to download debug info.");
        return -1;
    }
    downloader->module = module->path;
    if (module->path[0] == '[' || !downloader->progress(module->path, 0, 0))
        return -1;
    int fd = downloader->find(downloader->client, build_id, (int)size, path);
    if (fd < 0 && fd != -ENOENT)
        module_note(module, "Debug info could not be downloaded: %s. Check DEBUGINFOD_URLS.",
                    g_strerror(-fd));
    return MAX(fd, -1);
}
