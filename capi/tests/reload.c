// Loads the library, runs on its threads and closes it, again and again, as a host with plug-ins does. Neither threads nor
// mappings may pile up, and the sanitizer looks for lost allocations.

#include <dlfcn.h>
#include <mapfuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOUND(function) ((__typeof__(function) *)dlsym(library, #function))

static void run_once(void) {
    static float x[1 << 20], out[1 << 20];
    const size_t length = 1 << 20;
    MapfuseArray input = {.size = sizeof input, .dtype = MAPFUSE_F32, .data = x, .rank = 1, .shape = &length};
    MapfuseArray output = input;
    output.data = out;
    MapfuseOptions options = {.size = sizeof options, .threads = 2};
    MapfuseProgram *program;

    void *library = dlopen("libmapfuse.so.0", RTLD_NOW);
    if (!library || FOUND(mapfuse_compile)("exp(x) + 1", &options, &program, NULL) ||
        FOUND(mapfuse_run)(program, &input, 1, &output, 1, NULL, NULL) || out[length - 1] != 2) {
        exit(2);
    }
    FOUND(mapfuse_program_free)(program);
    dlclose(library);
}

// How many lines of a file hold these words, or with `number`, the number that follows them.
static int count_in(const char *path, const char *words, int number) {
    FILE *file = fopen(path, "r");
    char line[4096];
    int count = 0;
    while (fgets(line, sizeof line, file)) {
        if (strstr(line, words)) count += number ? atoi(line + strlen(words)) : 1;
    }
    fclose(file);
    return count;
}

static int threads(void) { return count_in("/proc/self/status", "Threads:", 1); }
static int mappings_of_code(void) { return count_in("/proc/self/maps", "r-xp", 0); }

int main(void) {
    run_once();
    int first_threads = threads(), first_mappings = mappings_of_code();
    for (int round = 0; round < 100; round++) run_once();
    if (threads() != first_threads || mappings_of_code() != first_mappings) {
        fprintf(stderr, "%d threads became %d, and %d mappings %d\n", first_threads, threads(), first_mappings,
                mappings_of_code());
        return 1;
    }
    return 0;
}
