// Runs mapfuse's loops under an emulator, without Rust or an operating system. linux.c or rom.S supplies the rest.
//
// The image is a list of jobs, in 64-bit words: the count of elements in a row, or 0 after the last job; the mode; the
// count of rows; the count of tiers, and for each its entry, block and code; pairs of an angle and the helper's answer;
// the count of arguments, each one, and the result. A blob is its length, and then its bytes from the next page on,
// since an emulator is slow to write beside code.
#include <stdint.h>

double fmod(double, double);
void put(const char *bytes, uint64_t length);

enum { MAP, ACROSS_ROWS, ALONG_ROWS, BAND = 8, PAGE = 4096 };

typedef struct { char *pointer; int64_t row_stride; } Slot;
typedef double Helper(uint64_t, double, double);
typedef uint64_t Loop(Slot *, uint64_t, uint64_t, uint64_t, uint64_t, Helper *);
typedef struct { Loop *loop; uint64_t block; } Tier;

static const uint64_t EVERY_LANE[4] = {-1, -1, -1, -1};
static uint64_t *next;

static char *blob(uint64_t *length) {
    *length = *next++;
    char *bytes = (char *)(((uintptr_t)next + PAGE - 1) / PAGE * PAGE);
    next = (uint64_t *)bytes + (*length + 7) / 8;
    return bytes;
}

static double *answers;
static uint64_t answers_length;

static double helper(uint64_t function, double a, double b) {
    for (uint64_t i = 0; i < answers_length / 8; i += 2)
        if (answers[i] == a) return answers[i + 1];
    return function == 3 ? fmod(a, b) : __builtin_nan("");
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

void run_jobs(uint64_t *image) {
    next = image;
    for (uint64_t elements; (elements = *next++);) {
        Tier tiers[3];
        Slot slots[16];
        uint64_t mode = *next++, rows = *next++, length;
        for (uint64_t count = *next++, i = 0; i < count; i++) {
            uint64_t entry = *next++, block = *next++;
            tiers[i] = (Tier){(Loop *)(blob(&length) + entry), block};
        }
        answers = (double *)blob(&answers_length);
        uint64_t arguments = *next++;
        for (uint64_t i = 0; i < arguments; i++) {
            slots[i].pointer = blob(&length);
            slots[i].row_stride = length / rows;
        }
        slots[arguments] = (Slot){blob(&length), 0};
        slots[arguments + 1] = (Slot){(char *)EVERY_LANE, 0};
        for (uint64_t row = 0; row < rows; row += BAND)
            run(tiers, slots, 0, elements, row, row + BAND < rows ? row + BAND : rows, mode);
        put(slots[arguments].pointer, length);
    }
}
