// mapfuse compiles an array formula into one native loop. docs/c.md is the manual.
//
// - A function that can fail returns MAPFUSE_OK or an error's code. Unless its last argument is NULL, it stores there an
//   error for the caller to free, or NULL on success. No failure aborts or unwinds.
// - A pointer argument is borrowed for the call alone. Where NULL isn't said to be allowed, it is an error.
// - Any thread may call any function at any time, on the same handles too, except that nothing may use a handle while
//   or after it is freed.
// - A struct begins with its size, so that it can grow. Fill it with zeros, and set `size` to its sizeof.

#ifndef MAPFUSE_H
#define MAPFUSE_H

// cbindgen makes this file from capi/src.

#include <stddef.h>
#include <stdint.h>

// The most axes that an array may have.
#define MAPFUSE_MAX_RANK 32

// An array's flag: the input is a plain number, which takes the dtype of what it meets, as a literal does. It must have
// no axes, and be MAPFUSE_BOOL, MAPFUSE_I64, MAPFUSE_F64 or MAPFUSE_C128.
#define MAPFUSE_WEAK 1

// An array's flag: the input follows the rule for missing values, even if it has no `validity`.
#define MAPFUSE_NULLABLE 2

// An array's flag: `validity` has a byte for each element, and not a bit.
#define MAPFUSE_VALIDITY_BYTES 4

// An array's flag: `data` holds bools in bits, as a bitmap does, and `strides` count bits.
#define MAPFUSE_PACKED 8

// An array's flag: in a program for tiles, every tile gets all of this input, as is usual for a table.
#define MAPFUSE_WHOLE 16

// An option's flag: allow the rewrites that change roundings.
#define MAPFUSE_FAST_MATH 1

// An option's flag: run op by op, on shared kernels. The results are the same.
#define MAPFUSE_NO_FUSION 2

// An option's flag: cast each result to the dtype of its output, as a cast in the text would, where it would refuse that
// output.
#define MAPFUSE_CAST_OUTPUTS 32

// A warning: an integer was divided by zero, which gave 0.
#define MAPFUSE_WARNING_DIVISION_BY_ZERO 1

// A warning: NaN or NaT became an integer, which gave 0.
#define MAPFUSE_WARNING_INVALID_VALUE 2

// A program that is compiled and checked for arrays of some dtypes and layouts. It needs neither those arrays nor the
// program to stay. The caller owns it, and frees it with `mapfuse_call_free`.
typedef struct MapfuseCall MapfuseCall;

// A switch that ends runs. The caller owns it, and frees it with `mapfuse_cancel_free`.
typedef struct MapfuseCancel MapfuseCancel;

// Why a call failed. The caller owns it, and frees it with `mapfuse_error_free`.
typedef struct MapfuseError MapfuseError;

// A program. It never changes. The caller owns it, and frees it with `mapfuse_program_free`.
typedef struct MapfuseProgram MapfuseProgram;

// MAPFUSE_OK, or one of the MAPFUSE_ERROR codes. The numbers never change, but more may come.
typedef int32_t MapfuseStatus;

// The type of an array's elements. That of a date is a sum, such as MAPFUSE_DATE + MAPFUSE_SECONDS.
typedef uint32_t MapfuseDType;

// An input or an output. It only describes memory, which stays the caller's and needs no alignment.
typedef struct MapfuseArray {
    // `sizeof(MapfuseArray)`
    size_t size;
    // An input's name in UTF-8, or NULL to take the next name that no other input has. An output's is ignored.
    const char *name;
    // The type of the elements.
    MapfuseDType dtype;
    // Any of MAPFUSE_WEAK, MAPFUSE_NULLABLE, MAPFUSE_VALIDITY_BYTES, MAPFUSE_PACKED and MAPFUSE_WHOLE, joined with `|`.
    uint32_t flags;
    // The element whose indexes are all 0. An input's is never written. It may be NULL if there is no element.
    void *data;
    // How many axes there are. With 0 it is a single value.
    size_t rank;
    // The length of each axis. It may be NULL if there is none.
    const size_t *shape;
    // The bytes from one element to the next along each axis, which may be negative or 0. NULL is C order without gaps.
    const ptrdiff_t *strides;
    // NULL, or a bit for each element, least significant first, which is 0 if it is missing. That is Arrow's bitmap.
    // An output that may be missing needs one. The bits around an output's own stay as they are.
    uint8_t *validity;
    // How many bits come before the first element's, in a bitmap and in packed data.
    size_t bit_offset;
    // As `strides`, for `validity`. They count bits, or bytes with MAPFUSE_VALIDITY_BYTES.
    const ptrdiff_t *validity_strides;
} MapfuseArray;

// Takes part in a run, until no work is left. `job` is what the lender was given.
typedef void (*MapfuseWork)(void *job);

// Lends a run the host's threads. It should call `work(job)` on up to `count` threads at once, and must wait for those
// calls to return. Whatever they leave is done on the calling thread. Any thread may call it, and it may not throw.
typedef void (*MapfuseLender)(void *pool, size_t count, MapfuseWork work, void *job);

// Choices for `mapfuse_compile`. Zero is every field's default.
typedef struct MapfuseOptions {
    // `sizeof(MapfuseOptions)`
    size_t size;
    // NULL, or a text of definitions that the program may call, such as "double = lambda x: 2*x".
    const char *functions;
    // Any of MAPFUSE_FAST_MATH, MAPFUSE_NO_FUSION and MAPFUSE_CAST_OUTPUTS, joined with `|`.
    uint32_t flags;
    // The widest vectors to use: 128, 256 or 512.
    uint32_t vector_bits;
    // The most threads for a run.
    size_t threads;
    // A call that would do more operations on elements than this is refused before it starts.
    uint64_t max_operations;
    // So is one whose results and temporary arrays might take more bytes than this.
    uint64_t max_bytes;
    // The axes along which the host cuts its arrays into tiles or batches. They count from the end, so -1 is the last.
    // A program whose answer would depend on the cuts is then refused, and `mapfuse_halo` tells what a tile needs.
    const int32_t *tiled_axes;
    // How many `tiled_axes` there are.
    size_t tiled_axis_count;
    // NULL, or the way to the host's threads. The program's runs then use none of mapfuse's own.
    MapfuseLender lend;
    // What `lend` is given. It must stay valid for as long as the program, or a call of it, may run.
    void *pool;
} MapfuseOptions;

// What one result of a program is, for some inputs.
typedef struct MapfuseResult {
    // `sizeof(MapfuseResult)`, which the caller sets.
    size_t size;
    // The type of its elements.
    MapfuseDType dtype;
    // 1 if its output needs a `validity`, or else 0.
    uint32_t may_be_missing;
    // How many axes it has.
    size_t rank;
    // The length of each.
    size_t shape[MAPFUSE_MAX_RANK];
} MapfuseResult;

// A byte each. Any but 0 is true.
#define MAPFUSE_BOOL 1

// `int8_t`
#define MAPFUSE_I8 2

// `int16_t`
#define MAPFUSE_I16 3

// `int32_t`
#define MAPFUSE_I32 4

// `int64_t`
#define MAPFUSE_I64 5

// `uint8_t`
#define MAPFUSE_U8 6

// `uint16_t`
#define MAPFUSE_U16 7

// `uint32_t`
#define MAPFUSE_U32 8

// `uint64_t`
#define MAPFUSE_U64 9

// IEEE's 16-bit float.
#define MAPFUSE_F16 10

// bfloat16.
#define MAPFUSE_BF16 11

// `float`
#define MAPFUSE_F32 12

// `double`
#define MAPFUSE_F64 13

// Two floats: the real part, and then the imaginary one.
#define MAPFUSE_C64 14

// Two doubles.
#define MAPFUSE_C128 15

// An `int64_t` that counts a unit since 1970. The least value is NaT.
#define MAPFUSE_DATE 64

// An `int64_t` that counts a unit. The least value is NaT.
#define MAPFUSE_DURATION 128

// A unit.
#define MAPFUSE_YEARS 1

// A unit.
#define MAPFUSE_MONTHS 2

// A unit.
#define MAPFUSE_WEEKS 3

// A unit.
#define MAPFUSE_DAYS 4

// A unit.
#define MAPFUSE_HOURS 5

// A unit.
#define MAPFUSE_MINUTES 6

// A unit.
#define MAPFUSE_SECONDS 7

// A unit.
#define MAPFUSE_MILLISECONDS 8

// A unit.
#define MAPFUSE_MICROSECONDS 9

// A unit.
#define MAPFUSE_NANOSECONDS 10

// A unit.
#define MAPFUSE_PICOSECONDS 11

// A unit.
#define MAPFUSE_FEMTOSECONDS 12

// A unit.
#define MAPFUSE_ATTOSECONDS 13

// The call succeeded.
#define MAPFUSE_OK 0

// A pointer is NULL, a code or a flag is unknown, a struct has a wrong size, or text isn't UTF-8.
#define MAPFUSE_ERROR_ARGUMENT 1

// The text isn't a program.
#define MAPFUSE_ERROR_SYNTAX 2

// A name stands for nothing, or for two inputs.
#define MAPFUSE_ERROR_NAME 3

// An operation doesn't take these dtypes, or an output has another dtype than its result.
#define MAPFUSE_ERROR_TYPE 4

// A value doesn't fit its dtype, or an option is out of range.
#define MAPFUSE_ERROR_VALUE 5

// Shapes don't agree, or there is nothing to reduce.
#define MAPFUSE_ERROR_SHAPE 6

// An index lies outside its array.
#define MAPFUSE_ERROR_INDEX 7

// Outputs share memory.
#define MAPFUSE_ERROR_OVERLAP 8

// The program or the run is past a limit, mapfuse's own or one of the options.
#define MAPFUSE_ERROR_LIMIT 9

// The system refused memory.
#define MAPFUSE_ERROR_MEMORY 10

// No code can be made for this machine.
#define MAPFUSE_ERROR_UNSUPPORTED 11

// The run was cancelled. Its outputs may be partly written.
#define MAPFUSE_ERROR_CANCELLED 12

// mapfuse has a bug. Outputs may be partly written.
#define MAPFUSE_ERROR_INTERNAL 13

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.2.0". The text is static.
const char *mapfuse_version(void);

// Sets the most threads that a run uses unless its program's options say otherwise, and returns the old count.
// With 0 it changes nothing. With 1 every run stays on its caller's thread.
size_t mapfuse_set_threads(size_t threads);

// Checks a run on these arrays, compiles its loops, and stores a new call, or NULL on failure. It reads only the plain
// numbers and writes no element, but give each `data` as a run would, since arrays at one address overlap.
MapfuseStatus mapfuse_prepare(const struct MapfuseProgram *program,
                              const struct MapfuseArray *inputs,
                              size_t input_count,
                              const struct MapfuseArray *outputs,
                              size_t output_count,
                              struct MapfuseCall **call,
                              struct MapfuseError **error);

// As `mapfuse_run`, but quicker on arrays that differ from the prepared ones only in `data`, `validity` and `bit_offset`.
// Any others work too, as the short tiles at an edge do. So do several threads at once, but only one of them gains.
MapfuseStatus mapfuse_call(const struct MapfuseCall *call,
                           const struct MapfuseArray *inputs,
                           size_t input_count,
                           const struct MapfuseArray *outputs,
                           size_t output_count,
                           const struct MapfuseCancel *cancel,
                           struct MapfuseError **error);

// Frees a call. NULL is allowed.
void mapfuse_call_free(struct MapfuseCall *call);

// A new switch, which any number of runs may share.
struct MapfuseCancel *mapfuse_cancel_new(void);

// Ends the runs that have this switch with MAPFUSE_ERROR_CANCELLED, and all later ones until it is reset. It doesn't wait
// for them, and a signal's handler may call it. NULL is allowed.
void mapfuse_cancel(const struct MapfuseCancel *cancel);

// Lets runs with this switch go on again. Wait for the cancelled ones to return first. NULL is allowed.
void mapfuse_cancel_reset(const struct MapfuseCancel *cancel);

// Frees a switch. NULL is allowed.
void mapfuse_cancel_free(struct MapfuseCancel *cancel);

// The code that the failed call returned. For NULL it is MAPFUSE_OK.
MapfuseStatus mapfuse_error_code(const struct MapfuseError *error);

// What went wrong, in UTF-8. The error owns the text. For NULL it is empty. Its wording may change.
const char *mapfuse_error_message(const struct MapfuseError *error);

// A way out, or an empty text. The error owns it.
const char *mapfuse_error_help(const struct MapfuseError *error);

// All that a person needs, in a few lines: the message, the line of the program that is to blame with carets under the
// fault, and the help. The error owns the text. For NULL it is empty.
const char *mapfuse_error_report(const struct MapfuseError *error);

// If some bytes of the program's text are to blame, it stores their start and their end, and returns 1. Else it returns
// 0. Any argument may be NULL.
int32_t mapfuse_error_span(const struct MapfuseError *error, size_t *start, size_t *end);

// Frees an error and its texts. NULL is allowed.
void mapfuse_error_free(struct MapfuseError *error);

// Parses `text`, which is UTF-8, and stores a new program, or NULL on failure. `options` may be NULL.
//
// Machine code is made when `mapfuse_prepare` or a run first meets a new combination of dtypes and ranks, and the program
// then keeps it.
MapfuseStatus mapfuse_compile(const char *text,
                              const struct MapfuseOptions *options,
                              struct MapfuseProgram **program,
                              struct MapfuseError **error);

// Frees a program and its names. NULL is allowed.
void mapfuse_program_free(struct MapfuseProgram *program);

// The name of a variable that the program reads, in order of first appearance. The program owns the text. Past the last
// one, and for a NULL program, it is NULL.
const char *mapfuse_variable(const struct MapfuseProgram *program, size_t index);

// Stores how many results the program has in `count`, and describes the first `capacity` of them for these inputs. A call
// that is past the limits of the options is refused.
//
// Only a weak input needs its `data`, unless a length comes from the values, as that of `x[x > 0]` does. It then reads the
// inputs to measure that.
MapfuseStatus mapfuse_describe(const struct MapfuseProgram *program,
                               const struct MapfuseArray *inputs,
                               size_t input_count,
                               struct MapfuseResult *results,
                               size_t capacity,
                               size_t *count,
                               struct MapfuseError **error);

// Stores how many neighbours a tile needs, at lower indexes in `before` and at higher ones in `after`. Each needs room for
// a number for each of the options' `tiled_axes`. Inputs are as for `mapfuse_describe`, and their lengths don't matter.
//
// To get the results from `start` to `end`, give the inputs from `start - before` to `end + after`, but no further than
// they go. The tile's results then begin at the same index as its inputs do. Drop those outside `start` to `end`.
MapfuseStatus mapfuse_halo(const struct MapfuseProgram *program,
                           const struct MapfuseArray *inputs,
                           size_t input_count,
                           size_t *before,
                           size_t *after,
                           struct MapfuseError **error);

// Stores a report on what the compiler does with the program for these inputs. The caller frees it with
// `mapfuse_text_free`. It is for people, and its wording may change. Inputs are as for `mapfuse_describe`.
MapfuseStatus mapfuse_explain(const struct MapfuseProgram *program,
                              const struct MapfuseArray *inputs,
                              size_t input_count,
                              char **report,
                              struct MapfuseError **error);

// Frees a report, which must be unchanged. NULL is allowed.
void mapfuse_text_free(char *text);

// Runs the program, and returns when it is done. `cancel` may be NULL.
//
// Each output must have a shape that its result broadcasts to, and unless the options have MAPFUSE_CAST_OUTPUTS, the
// result's dtype. Outputs and their bitmaps may overlap inputs in any way, but may share no byte with each other. Nothing
// else may write the arrays meanwhile, or read the outputs. A run that is refused has written nothing.
MapfuseStatus mapfuse_run(const struct MapfuseProgram *program,
                          const struct MapfuseArray *inputs,
                          size_t input_count,
                          const struct MapfuseArray *outputs,
                          size_t output_count,
                          const struct MapfuseCancel *cancel,
                          struct MapfuseError **error);

// The MAPFUSE_WARNING flags of this thread's last run, joined with `|`. They say that some result holds a 0 which is
// made up. After a run that failed there are none.
uint32_t mapfuse_warnings(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MAPFUSE_H */
