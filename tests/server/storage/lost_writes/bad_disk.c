/* Preloaded into a server, to make its disk slow or full, or to crash it at a chosen write. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* While the server's folder has a file named "slow", this makes "syncing" and hangs. */
int fdatasync(int file) {
    while (access("slow", F_OK) == 0) {
        close(creat("syncing", 0600));
        usleep(10000);
    }
    return fsync(file);
}

/* Two orders never reach the AOF. Before a crash, other threads get time to send the reply. */
ssize_t write(int file, const void *bytes, size_t count) {
    if (memmem(bytes, count, "no-room", 7)) {
        errno = ENOSPC;
        return -1;
    }
    if (memmem(bytes, count, "fatal-order", 11)) {
        usleep(200000);
        raise(SIGKILL);
    }
    return syscall(SYS_write, file, bytes, count);
}
