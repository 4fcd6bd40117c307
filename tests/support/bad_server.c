/* Preloaded, it gives a process the troubles of NFS and of a host that is renamed.
   With LOCKS=fail every file lock fails; otherwise each one succeeds and does nothing.
   Once the file named by RENAMED exists, the host has another name. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int pretend(void) {
    const char *mode = getenv("LOCKS");
    if (!mode || strcmp(mode, "fail")) return 0;
    errno = ENOLCK;
    return -1;
}

#define WITHOUT_LOCKS(name)                                                                  \
    int name(int file, int command, ...) {                                                   \
        va_list rest;                                                                        \
        va_start(rest, command);                                                             \
        void *argument = va_arg(rest, void *);                                               \
        va_end(rest);                                                                        \
        if (command == F_GETLK) ((struct flock *)argument)->l_type = F_UNLCK;                \
        if (command == F_GETLK || command == F_SETLK || command == F_SETLKW) return pretend(); \
        return ((int (*)(int, int, ...))dlsym(RTLD_NEXT, #name))(file, command, argument);   \
    }
WITHOUT_LOCKS(fcntl)
WITHOUT_LOCKS(fcntl64)

int flock(int file, int operation) { return pretend(); }

int gethostname(char *name, size_t size) {
    const char *renamed = getenv("RENAMED");
    strncpy(name, renamed && !access(renamed, F_OK) ? "after" : "before", size);
    return 0;
}
