// Runs mapfuse's aarch64 loops, so that they can be tried under an emulator without a Rust toolchain for Arm.
//
// Standard input is a list of jobs, in 64-bit words: the count of elements in a row; the mode; the count of rows; the
// count of tiers, and for each its entry, block and code; pairs of an angle and the helper's answer; the count of
// operands, and each one. A blob is its length and then its bytes. Every operand is written back to standard output.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MAP, ACROSS_ROWS, ALONG_ROWS, BAND = 8 };

typedef struct { char *pointer; int64_t row_stride; } Slot;
typedef double Helper(uint64_t, double, double);
typedef uint64_t Loop(Slot *, uint64_t, uint64_t, uint64_t, uint64_t, Helper *);
typedef struct { Loop *loop; uint64_t block; } Tier;

static uint64_t word(void) {
    uint64_t value;
    if (fread(&value, 8, 1, stdin) != 1) exit(0);
    return value;
}

static char *blob(uint64_t *length) {
    *length = word();
    char *bytes = mmap(0, *length + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED || fread(bytes, 1, *length, stdin) != *length) exit(1);
    return bytes;
}

static double *answers;
static uint64_t answers_length;

static double helper(uint64_t function, double a, double b) {
    for (uint64_t i = 0; i < answers_length / 8; i += 2)
        if (answers[i] == a) return answers[i + 1];
    return function == 3 ? fmod(a, b) : NAN;
}

// A fold along a row is run again whole by the next tier, and any other loop only for the block at which it left.
static void run(Tier *tier, Slot *slots, uint64_t start, uint64_t end, uint64_t row, uint64_t end_row, int mode) {
    while (start < end && (start = tier->loop(slots, start, end, row, end_row, helper)) != UINT64_MAX) {
        start %= end;
        uint64_t stop = mode == ALONG_ROWS ? end : start + tier->block;
        run(tier + 1, slots, start, stop, row, end_row, mode);
        start = stop;
    }
}

int main(void) {
    for (;;) {
        Tier tiers[3];
        Slot slots[16];
        uint64_t elements = word(), mode = word(), rows = word(), lengths[16];
        for (uint64_t count = word(), i = 0; i < count; i++) {
            uint64_t entry = word(), block = word(), length;
            char *code = blob(&length);
            if (mprotect(code, length, PROT_READ | PROT_EXEC)) return 1;
            __builtin___clear_cache(code, code + length);
            tiers[i] = (Tier){(Loop *)(code + entry), block};
        }
        answers = (double *)blob(&answers_length);
        uint64_t operands = word();
        for (uint64_t i = 0; i < operands; i++) slots[i] = (Slot){blob(&lengths[i]), 0};
        for (uint64_t i = 0; i + 1 < operands; i++) slots[i].row_stride = lengths[i] / rows;
        for (uint64_t row = 0; row < rows; row += BAND)
            run(tiers, slots, 0, elements, row, row + BAND < rows ? row + BAND : rows, mode);
        for (uint64_t i = 0; i < operands; i++) {
            fwrite(slots[i].pointer, 1, lengths[i], stdout);
            munmap(slots[i].pointer, lengths[i] + 1);
        }
    }
}
