#include "access.h"

#include <grp.h>
#include <sys/fsuid.h>
#include <unistd.h>

/* False if we may not take on those ids. */
static bool take_ids(uid_t uid, gid_t gid)
{
    setfsgid(gid);
    setfsuid(uid);
    return (uid_t)setfsuid(-1) == uid && (gid_t)setfsgid(-1) == gid;
}

static int open_with_ids(const Viewpoint *viewpoint, const char *path,
                         int (*open_in)(int, const char *))
{
    if (viewpoint->uid == geteuid() || viewpoint->uid == 0)
        return open_in(viewpoint->root_fd, path);
    int count = MAX(getgroups(0, NULL), 0), fd = -1;
    g_autofree gid_t *groups = g_new(gid_t, count);
    count = getgroups(count, groups);
    if (count < 0 || (count > 0 && setgroups(0, NULL) != 0))
        return -1;
    if (take_ids(viewpoint->uid, viewpoint->gid))
        fd = open_in(viewpoint->root_fd, path);
    take_ids(geteuid(), getegid());
    if (count > 0)
        setgroups(count, groups);
    return fd;
}

int open_as_target(const Viewpoint *viewpoint, const char *path)
{
    return open_with_ids(viewpoint, path, open_regular_file);
}

int open_folder_as_target(const Viewpoint *viewpoint, const char *path)
{
    return open_with_ids(viewpoint, path, open_folder);
}
