// Calls every function rightly and wrongly. The numbers are written out, since they are promised.

#include <mapfuse.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static MapfuseError *error;

#define CHECK(holds)                                                                          \
    if (!(holds)) {                                                                           \
        fprintf(stderr, "line %d: %s; %s\n", __LINE__, #holds, mapfuse_error_message(error)); \
        exit(1);                                                                              \
    }

// The call must end with `&error`.
#define GIVES(code, words, call)                                                                        \
    do {                                                                                                \
        CHECK((call) == code && mapfuse_error_code(error) == code && (error != NULL) == (code != 0));   \
        CHECK(strstr(mapfuse_error_message(error), words));                                             \
        mapfuse_error_free(error);                                                                      \
        error = NULL;                                                                                   \
    } while (0)

static MapfuseProgram *compiled(const char *text) {
    MapfuseProgram *program;
    GIVES(0, "", mapfuse_compile(text, NULL, &program, &error));
    return program;
}

static MapfuseArray array(MapfuseDType dtype, void *data, size_t rank, const size_t *shape) {
    return (MapfuseArray){.size = sizeof(MapfuseArray), .dtype = dtype, .data = data, .rank = rank, .shape = shape};
}

static MapfuseStatus run(const char *text, MapfuseArray input, MapfuseArray output) {
    MapfuseProgram *program = compiled(text);
    MapfuseStatus status = mapfuse_run(program, &input, 1, &output, 1, NULL, &error);
    mapfuse_program_free(program);
    return status;
}

static const size_t THREE = 3;

static void compiling(void) {
    MapfuseProgram *program = compiled("b*pi + `a b`");
    CHECK(!strcmp(mapfuse_variable(program, 0), "b") && !strcmp(mapfuse_variable(program, 1), "a b"));
    CHECK(!mapfuse_variable(program, 2) && !mapfuse_variable(NULL, 0));
    mapfuse_program_free(program);

    size_t start, end;
    CHECK(mapfuse_compile("x + sinn(x)", NULL, &program, &error) != 0 && !program);
    CHECK(mapfuse_error_span(error, &start, &end) && start == 4 && end == 8 && mapfuse_error_span(error, NULL, NULL));
    CHECK(strstr(mapfuse_error_help(error), "`sin`"));
    CHECK(strstr(mapfuse_error_report(error), "`sinn`\n    x + sinn(x)\n        ^^^^\nhelp: did you mean"));
    mapfuse_error_free(error);
    CHECK(mapfuse_compile("(", NULL, &program, NULL) == 2);
    GIVES(1, "`text` is NULL", mapfuse_compile(NULL, NULL, &program, &error));
    GIVES(1, "`program` is NULL", mapfuse_compile("x", NULL, NULL, &error));
    GIVES(1, "UTF-8", mapfuse_compile("\xff", NULL, &program, &error));

    MapfuseOptions options = {0};
    GIVES(1, "`size`", mapfuse_compile("x", &options, &program, &error));
    options = (MapfuseOptions){.size = sizeof options, .flags = 1 << 9};
    GIVES(1, "unknown flag", mapfuse_compile("x", &options, &program, &error));
    options = (MapfuseOptions){.size = sizeof options, .vector_bits = 100};
    GIVES(5, "vector_bits", mapfuse_compile("x", &options, &program, &error));
    options = (MapfuseOptions){.size = sizeof options, .functions = "f = lambda x: +"};
    GIVES(2, "in `functions`", mapfuse_compile("x", &options, &program, &error));
}

static void warnings(void) {
    int32_t n[] = {1, 0, 3}, out[3];
    MapfuseArray input = array(MAPFUSE_I32, n, 1, &THREE), output = array(MAPFUSE_I32, out, 1, &THREE);
    GIVES(0, "", run("6 // n", input, output));
    CHECK(mapfuse_warnings() == 1 && out[1] == 0);
    GIVES(0, "", run("i32(n / n) % n", input, output));
    CHECK(mapfuse_warnings() == 3);
    GIVES(0, "", run("where(n, 6 // n, -1)", input, output));
    CHECK(mapfuse_warnings() == 0);
    GIVES(5, "negative power", run("2 ** -n", input, output));
    CHECK(out[0] == 6 && out[1] == -1);
}

static void structs_of_a_later_version(void) {
    int32_t a[] = {1, 2, 3}, out[3];
    int64_t ten = 10;
    struct {
        MapfuseArray known;
        uint64_t later;
    } inputs[] = {{array(MAPFUSE_I32, a, 1, &THREE), 0}, {array(MAPFUSE_I64, &ten, 0, NULL), 0}};
    inputs[0].known.size = inputs[1].known.size = sizeof inputs[0];
    inputs[1].known.flags = MAPFUSE_WEAK;
    MapfuseArray output = array(MAPFUSE_I32, out, 1, &THREE);
    MapfuseProgram *program = compiled("a[::-1] - k");
    GIVES(0, "", mapfuse_run(program, &inputs[0].known, 2, &output, 1, NULL, &error));
    CHECK(out[0] == -7 && out[2] == -9);
    inputs[1].later = 1;
    GIVES(1, "newer mapfuse", mapfuse_run(program, &inputs[0].known, 2, &output, 1, NULL, &error));
    mapfuse_program_free(program);
}

// Those of the first release end before `validity_strides` and `tiled_axes`. The sanitizer sees any read past them.
static void structs_of_the_first_version(void) {
    int32_t a[] = {1, 2, 3}, out[3];
    MapfuseArray arrays[] = {array(MAPFUSE_I32, a, 1, &THREE), array(MAPFUSE_I32, a, 1, &THREE)};
    char *old = malloc(2 * 72);
    for (int index = 0; index < 2; index++) {
        arrays[index].size = 72;
        memcpy(old + 72 * index, &arrays[index], 72);
    }
    void *options = memcpy(malloc(48), &(MapfuseOptions){.size = 48, .threads = 1}, 48);
    MapfuseArray output = array(MAPFUSE_I32, out, 1, &THREE);
    MapfuseProgram *program;
    GIVES(0, "", mapfuse_compile("a * b", options, &program, &error));
    GIVES(0, "", mapfuse_run(program, (void *)old, 2, &output, 1, NULL, &error));
    CHECK(out[2] == 9);
    mapfuse_program_free(program);
    free(old), free(options);
}

static void every_dtype_keeps_its_code(void) {
    const char *texts[] = {"x > 0",  "i8(x)",  "i16(x)",  "i32(x)", "i64(x)", "u8(x)",  "u16(x)", "u32(x)",
                           "u64(x)", "f16(x)", "bf16(x)", "f32(x)", "f64(x)", "c64(x)", "c128(x)"};
    const char *units[] = {"Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"};
    for (uint32_t index = 0; index < 15 + 2 * 13; index++) {
        char text[40];
        uint32_t unit = (index + 11) % 13, kind = index < 15 + 13 ? 64 : 128;
        snprintf(text, sizeof text, "x.astype('%s64[%s]')", kind == 64 ? "datetime" : "timedelta", units[unit]);
        MapfuseProgram *program = compiled(index < 15 ? texts[index] : text);
        MapfuseArray input = array(MAPFUSE_I64, NULL, 1, &THREE);
        MapfuseResult result = {.size = sizeof result};
        size_t count;
        GIVES(0, "", mapfuse_describe(program, &input, 1, &result, 1, &count, &error));
        CHECK(result.dtype == (index < 15 ? 1 + index : kind + 1 + unit));
        mapfuse_program_free(program);
    }
}

static void prepared_calls(void) {
    int32_t x[] = {1, 2, 3, 4, 5, 6}, out[6] = {0};
    int64_t k = 10;
    uint8_t bits = 0x15, present = 0;
    const size_t two = 2;
    MapfuseArray inputs[] = {array(MAPFUSE_I32, x, 1, &THREE), array(MAPFUSE_I64, &k, 0, NULL)};
    MapfuseArray output = array(MAPFUSE_I32, out, 1, &THREE);
    char name[] = "x";
    inputs[0].name = name;
    inputs[0].validity = &bits;
    inputs[1].flags = MAPFUSE_WEAK;
    output.validity = &present;
    MapfuseProgram *program = compiled("x * k");
    MapfuseCall *call;
    GIVES(1, "`call`", mapfuse_prepare(program, inputs, 2, &output, 1, NULL, &error));
    GIVES(3, "`k`", mapfuse_prepare(program, inputs, 1, &output, 1, &call, &error));
    CHECK(!call);
    GIVES(0, "", mapfuse_prepare(program, inputs, 2, &output, 1, &call, &error));
    mapfuse_program_free(program);
    CHECK(out[0] == 0);
#define CALL mapfuse_call(call, inputs, 2, &output, 1, NULL, &error)
    GIVES(0, "", CALL);
    CHECK(out[0] == 10 && out[2] == 30 && present == 5);

    // Other memory, other bits and another number.
    inputs[0].data = x + 3, inputs[0].bit_offset = 3, k = -1;
    GIVES(0, "", CALL);
    CHECK(out[1] == -5 && present == 2);
    // A number that doesn't fit, and an array that is no longer there.
    k = INT64_MAX;
    GIVES(5, "i32", CALL);
    k = 2, inputs[0].data = NULL;
    GIVES(1, "in `inputs[0]`, which is `x`: `data` is NULL", CALL);
    // An output that has come to overlap its input.
    inputs[0].data = x, inputs[0].bit_offset = 0, bits = 7, output.data = x + 1;
    GIVES(0, "", CALL);
    CHECK(x[1] == 2 && x[2] == 4 && x[3] == 6);
    // Another length, no bitmap, and another name in the same place.
    inputs[0].shape = output.shape = &two, output.data = out, out[2] = 99;
    GIVES(0, "", CALL);
    CHECK(out[1] == 4 && out[2] == 99);
    inputs[0].shape = output.shape = &THREE, inputs[0].validity = NULL, present = 0;
    GIVES(0, "", CALL);
    CHECK(out[2] == 8 && present == 7);
    inputs[0].validity = &bits, name[0] = 'y';
    GIVES(3, "unknown name", CALL);
    mapfuse_call_free(call);
    call = NULL;
    GIVES(1, "`call`", CALL);

    // A length that comes from the data is measured in each run.
    program = compiled("x[x > k]");
    inputs[0] = array(MAPFUSE_I32, x, 1, &THREE), output = array(MAPFUSE_I32, out, 1, &two), k = 1;
    GIVES(0, "", mapfuse_prepare(program, inputs, 2, &output, 1, &call, &error));
    GIVES(0, "", CALL);
    CHECK(out[0] == 2 && out[1] == 4);
    mapfuse_call_free(call);
    mapfuse_program_free(program);
}

static void tiles_and_casts(void) {
    float x[] = {1.5f, 300, -2}, table[] = {0, 10};
    uint8_t out[3];
    const size_t two = 2;
    MapfuseArray inputs[] = {array(MAPFUSE_F32, x, 1, &THREE), array(MAPFUSE_F32, table, 1, &two)};
    MapfuseArray output = array(MAPFUSE_U8, out, 1, &THREE);
    MapfuseOptions options = {.size = sizeof options, .flags = 32, .tiled_axis_count = 2};
    MapfuseProgram *program;
    GIVES(1, "`tiled_axes` is NULL", mapfuse_compile("x", &options, &program, &error));
    options.tiled_axes = (const int32_t[]){-1, -1};
    GIVES(1, "must rise", mapfuse_compile("x", &options, &program, &error));
    options.tiled_axes = (const int32_t[]){-1, 0};
    GIVES(5, "not 0", mapfuse_compile("x", &options, &program, &error));
    options.tiled_axis_count = 1;
    GIVES(0, "", mapfuse_compile("shift(x, 1, fill=7) + table[i8(x > 2)]", &options, &program, &error));
    size_t before, after;
    CHECK(mapfuse_run(program, inputs, 2, &output, 1, NULL, &error) == 6);
    CHECK(strstr(mapfuse_error_report(error), "^^^") && strstr(mapfuse_error_help(error), "whole"));
    mapfuse_error_free(error);
    inputs[1].flags = 16;
    GIVES(1, "`after`", mapfuse_halo(program, inputs, 2, &before, NULL, &error));
    GIVES(0, "", mapfuse_halo(program, inputs, 2, &before, &after, &error));
    GIVES(0, "", mapfuse_run(program, inputs, 2, &output, 1, NULL, &error));
    CHECK(before == 1 && after == 0 && out[0] == 7 && out[1] == 11 && out[2] == 255);
    mapfuse_program_free(program);
}

// The middle column of each row of three, in a bitmap with rows of a byte, into a mask of bytes that runs backward.
static void validity_with_strides(void) {
    int8_t x[] = {0, 1, 0, 0, 2, 0, 0, 3, 0}, out[3];
    uint8_t bitmap[] = {2, 5, 2}, mask[] = {9, 9, 9, 9, 9};
    MapfuseArray input = array(MAPFUSE_I8, x + 1, 1, &THREE), output = array(MAPFUSE_I8, out, 1, &THREE);
    input.strides = (const ptrdiff_t[]){3};
    input.validity = bitmap, input.bit_offset = 1, input.validity_strides = (const ptrdiff_t[]){8};
    output.validity = mask + 4, output.flags = MAPFUSE_VALIDITY_BYTES, output.validity_strides = (const ptrdiff_t[]){-2};
    GIVES(0, "", run("nullif(-x, -3)", input, output));
    CHECK(out[0] == -1 && !memcmp(mask, (uint8_t[]){0, 9, 0, 9, 1}, 5));

    // A result's bitmap may lie on its operand's, even one bit further on.
    uint8_t shared = 5;
    input.validity = output.validity = &shared;
    input.validity_strides = output.validity_strides = NULL;
    input.bit_offset = 0, output.bit_offset = 1, output.flags = 0;
    GIVES(0, "", run("-x", input, output));
    CHECK(shared == 11);
}

typedef struct {
    MapfuseWork work;
    void *job;
} Task;

static void *take_part(void *task) {
    ((Task *)task)->work(((Task *)task)->job);
    return NULL;
}

static void lend_a_thread(void *asked, size_t count, MapfuseWork work, void *job) {
    *(size_t *)asked = count;
    pthread_t other;
    Task task = {work, job};
    CHECK(!pthread_create(&other, NULL, take_part, &task));
    work(job);
    pthread_join(other, NULL);
}

static void the_hosts_threads(void) {
    static float x[1 << 20], out[1 << 20];
    const size_t length = 1 << 20;
    size_t asked = 0;
    MapfuseArray input = array(MAPFUSE_F32, x, 1, &length), output = array(MAPFUSE_F32, out, 1, &length);
    MapfuseOptions options = {.size = sizeof options, .threads = 3, .lend = lend_a_thread, .pool = &asked};
    MapfuseProgram *program;
    GIVES(0, "", mapfuse_compile("exp(x) + cos(x)", &options, &program, &error));
    GIVES(0, "", mapfuse_run(program, &input, 1, &output, 1, NULL, &error));
    CHECK(asked == 3);
    for (size_t index = 0; index < length; index++) CHECK(out[index] == 2);
    mapfuse_program_free(program);
}

static void describing(void) {
    MapfuseProgram *program = compiled("t - min(t), sum(t > t[:, None], axis=0, keepdims=True)");
    MapfuseArray input = array(MAPFUSE_DATE + MAPFUSE_SECONDS, NULL, 1, &THREE);
    MapfuseResult results[] = {{.size = sizeof results[0]}, {.size = sizeof results[0]}};
    size_t count;
    GIVES(0, "", mapfuse_describe(program, &input, 1, NULL, 0, &count, &error));
    GIVES(0, "", mapfuse_describe(program, &input, 1, results, count, &count, &error));
    CHECK(count == 2 && results[0].dtype == 128 + 7 && results[1].dtype == 5 && !results[0].may_be_missing);
    CHECK(results[1].rank == 2 && results[1].shape[0] == 1 && results[1].shape[1] == 3);
    GIVES(1, "`count`", mapfuse_describe(program, &input, 1, results, 2, NULL, &error));
    GIVES(1, "`results`", mapfuse_describe(program, &input, 1, NULL, 2, &count, &error));
    GIVES(3, "`t`", mapfuse_describe(program, NULL, 0, results, 2, &count, &error));

    char *report;
    GIVES(0, "", mapfuse_explain(program, &input, 1, &report, &error));
    CHECK(strstr(report, "stages"));
    mapfuse_text_free(report);
    GIVES(1, "`program`", mapfuse_explain(NULL, &input, 1, &report, &error));
    GIVES(1, "`report`", mapfuse_explain(program, &input, 1, NULL, &error));
    mapfuse_program_free(program);
}

static void bad_arrays(void) {
    int8_t a[] = {1, 2, 3}, out[] = {9, 9, 9};
    const size_t two = 2, vast[] = {SIZE_MAX, 2};
    const MapfuseArray input = array(MAPFUSE_I8, a, 1, &THREE), output = array(MAPFUSE_I8, out, 1, &THREE);
    GIVES(1, "no dtype", run("a", array(0, a, 1, &THREE), output));
    GIVES(1, "in `outputs[0]`: 78 is no dtype", run("a", input, array(MAPFUSE_DATE + 14, out, 1, &THREE)));
    GIVES(1, "`data`", run("a", array(MAPFUSE_I8, NULL, 1, &THREE), output));
    GIVES(1, "`shape`", run("a", array(MAPFUSE_I8, a, 1, NULL), output));
    GIVES(1, "MAX_RANK", run("a", array(MAPFUSE_I8, a, 33, &THREE), output));
    GIVES(1, "larger than", run("a", array(MAPFUSE_I8, a, 2, vast), output));
    for (uint32_t flag = 1; flag < 128; flag *= 2) {
        MapfuseArray flagged = input;
        flagged.flags = flag;
        if (flag != 2 && flag != 4 && flag != 16) GIVES(1, "`inputs[0]`", run("a", flagged, output));
    }
    GIVES(4, "result is f32", run("f32(a)", input, output));
    GIVES(5, "300", run("a + 300", input, output));
    GIVES(6, "shape", run("a", input, array(MAPFUSE_I8, out, 1, &two)));
    GIVES(7, "out of range", run("a[a]", input, output));
    GIVES(1, "`program`", mapfuse_run(NULL, &input, 1, &output, 1, NULL, &error));
    MapfuseProgram *program = compiled("a, -a");
    GIVES(1, "`inputs`", mapfuse_run(program, NULL, 1, &output, 1, NULL, &error));
    GIVES(1, "`outputs`", mapfuse_run(program, &input, 1, NULL, 2, NULL, &error));
    GIVES(8, "overlap", mapfuse_run(program, &input, 1, ((MapfuseArray[]){output, output}), 2, NULL, &error));
    mapfuse_program_free(program);
    CHECK(out[0] == 9 && out[1] == 9 && out[2] == 9);
}

static void missing_values(void) {
    uint8_t bits = 0x1A, bytes[] = {1, 0, 1}, result = 0xFF, present = 0x00;
    MapfuseArray input = array(MAPFUSE_BOOL, &bits, 1, &THREE), output = array(MAPFUSE_BOOL, &result, 1, &THREE);
    input.flags = MAPFUSE_PACKED | MAPFUSE_VALIDITY_BYTES;
    input.validity = bytes;
    input.bit_offset = 2;
    output.flags = MAPFUSE_PACKED;
    output.bit_offset = 4;
    GIVES(4, "may be missing", run("not p", input, output));
    output.validity = &present;
    GIVES(0, "", run("not p", input, output));
    CHECK(present == 0x50 && (result | 0x20) == 0xBF);

    const size_t none = 0;
    float total;
    input = array(MAPFUSE_F32, NULL, 1, &none);
    input.flags = MAPFUSE_NULLABLE;
    output = array(MAPFUSE_F32, &total, 0, NULL);
    output.validity = &result;
    GIVES(0, "", run("sum(x)", input, output));
    CHECK(!(result & 1));
}

static void *cancel_it(void *cancel) {
    mapfuse_cancel(cancel);
    return NULL;
}

static void bounds_and_cancelling(void) {
    // This would take many minutes.
    const char *text = "sum(sin(x * x[:, None] * x[:, None, None]))";
    static double x[10000];
    double total;
    const size_t length = 10000;
    const MapfuseArray input = array(MAPFUSE_F64, x, 1, &length), output = array(MAPFUSE_F64, &total, 0, NULL);
    MapfuseOptions options = {.size = sizeof options, .max_operations = 1000000};
    MapfuseProgram *program;
    GIVES(0, "", mapfuse_compile(text, &options, &program, &error));
    GIVES(9, "operations", mapfuse_run(program, &input, 1, &output, 1, NULL, &error));
    size_t count;
    MapfuseCall *call;
    GIVES(9, "operations", mapfuse_describe(program, &input, 1, NULL, 0, &count, &error));
    GIVES(9, "operations", mapfuse_prepare(program, &input, 1, &output, 1, &call, &error));
    mapfuse_program_free(program);

    size_t threads = mapfuse_set_threads(2);
    CHECK(threads >= 1 && mapfuse_set_threads(0) == 2);
    program = compiled(text);
    MapfuseCancel *cancel = mapfuse_cancel_new();
    pthread_t other;
    CHECK(!pthread_create(&other, NULL, cancel_it, cancel));
    GIVES(12, "cancelled", mapfuse_run(program, &input, 1, &output, 1, cancel, &error));
    pthread_join(other, NULL);
    const MapfuseArray few = array(MAPFUSE_F64, x, 1, &THREE);
    GIVES(12, "cancelled", mapfuse_run(program, &few, 1, &output, 1, cancel, &error));
    mapfuse_cancel_reset(cancel);
    GIVES(0, "", mapfuse_run(program, &few, 1, &output, 1, cancel, &error));
    mapfuse_cancel_free(cancel);
    mapfuse_program_free(program);
}

int main(void) {
    compiling();
    warnings();
    structs_of_a_later_version();
    structs_of_the_first_version();
    every_dtype_keeps_its_code();
    prepared_calls();
    tiles_and_casts();
    validity_with_strides();
    the_hosts_threads();
    describing();
    bad_arrays();
    missing_values();
    bounds_and_cancelling();

    mapfuse_program_free(NULL), mapfuse_error_free(NULL), mapfuse_text_free(NULL), mapfuse_cancel_free(NULL);
    mapfuse_cancel(NULL), mapfuse_cancel_reset(NULL), mapfuse_call_free(NULL);
    CHECK(!*mapfuse_error_report(NULL));
    CHECK(!*mapfuse_error_help(NULL) && !mapfuse_error_span(NULL, NULL, NULL) && strchr(mapfuse_version(), '.'));
    return 0;
}
