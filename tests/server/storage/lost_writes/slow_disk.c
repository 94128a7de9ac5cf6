/* Preloaded into a server. While its folder has a file named "slow", fdatasync makes "syncing" and hangs. */

#include <fcntl.h>
#include <unistd.h>

int fdatasync(int file) {
    while (access("slow", F_OK) == 0) {
        close(creat("syncing", 0600));
        usleep(10000);
    }
    return fsync(file);
}
