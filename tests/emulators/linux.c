// Gives loader.c the file `jobs`, and writes the results to standard output.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void run_jobs(uint64_t *image);

void put(const char *bytes, uint64_t length) {
    fwrite(bytes, 1, length, stdout);
    fflush(stdout);
}

int main(void) {
    int file = open("jobs", O_RDONLY);
    void *image = mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE, file, 0);
    if (image == MAP_FAILED) return 1;
    run_jobs(image);
}
