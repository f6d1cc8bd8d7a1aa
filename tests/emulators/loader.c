// Runs mapfuse's loops under an emulator, without Rust or an operating system. linux.c or rom.S supplies the rest.
//
// The image is a list of jobs, in 64-bit words: the count of elements in a row, or 0 after the last job; the mode; the
// count of rows; the count of tiers, and for each its entry, block and code; triples of a helper, an angle and its answer;
// the count of arguments, each one, and the result. A blob is its length, and then its bytes from the next page on,
// since an emulator is slow to write beside code.
#include <stdint.h>

double fmod(double, double);
void put(const char *bytes, uint64_t length);

enum { MAP, ACROSS_ROWS, ALONG_ROWS, BAND = 8, PAGE = 4096 };

typedef struct { char *pointer; int64_t row_stride; } Slot;
typedef double Helper(uint64_t, double, double);
// As in src/codegen/convention.rs.
typedef struct Context {
    Helper *helper;
    uint64_t fuel;
    uint64_t (*poll)(struct Context *);
    void *should_stop[2];
    char alarms[16];
} Context;
typedef uint64_t Loop(Slot *, uint64_t, uint64_t, uint64_t, uint64_t, Context *);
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
    for (uint64_t i = 0; i < answers_length / 8; i += 3)
        if (answers[i] == function && answers[i + 1] == a) return answers[i + 2];
    return function == 3 ? fmod(a, b) : __builtin_nan("");
}

// An iteration calls it every few rounds. It spoils every vector register, as any function may.
static uint64_t poll(Context *context) {
#ifdef __x86_64__
    __asm__ volatile("vzeroall\n.irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\nvpxord %zmm\\n,%zmm\\n,%zmm\\n\n.endr\n"
                     ".irp n,0,1,2,3,4,5,6,7\nkxorq %k\\n,%k\\n,%k\\n\n.endr");
#endif
    context->fuel = 3;
    return 0;
}

// A fold along a row is run again whole by the next tier, and any other loop only for the block at which it left.
static void run(Tier *tier, Slot *slots, uint64_t start, uint64_t end, uint64_t row, uint64_t end_row, int mode) {
    Context context = {helper, 3, poll, {0}, {0}};
    while (start < end && (start = tier->loop(slots, start, end, row, end_row, &context)) != UINT64_MAX) {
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
