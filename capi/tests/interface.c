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
    GIVES(1, "no dtype", run("a", input, array(MAPFUSE_DATE + 14, out, 1, &THREE)));
    GIVES(1, "`data`", run("a", array(MAPFUSE_I8, NULL, 1, &THREE), output));
    GIVES(1, "`shape`", run("a", array(MAPFUSE_I8, a, 1, NULL), output));
    GIVES(1, "MAX_RANK", run("a", array(MAPFUSE_I8, a, 33, &THREE), output));
    GIVES(1, "larger than", run("a", array(MAPFUSE_I8, a, 2, vast), output));
    for (uint32_t flag = 1; flag < 32; flag *= 2) {
        MapfuseArray flagged = input;
        flagged.flags = flag;
        if (flag != MAPFUSE_NULLABLE && flag != MAPFUSE_VALIDITY_BYTES) GIVES(1, "", run("a", flagged, output));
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
    mapfuse_program_free(program);

    size_t threads = mapfuse_set_threads(2);
    CHECK(threads >= 1 && mapfuse_set_threads(0) == 2);
    program = compiled(text);
    MapfuseCancel *cancel = mapfuse_cancel_new();
    pthread_t other;
    CHECK(!pthread_create(&other, NULL, cancel_it, cancel));
    GIVES(12, "cancelled", mapfuse_run(program, &input, 1, &output, 1, cancel, &error));
    pthread_join(other, NULL);
    mapfuse_cancel_free(cancel);
    mapfuse_program_free(program);
}

int main(void) {
    compiling();
    warnings();
    structs_of_a_later_version();
    describing();
    bad_arrays();
    missing_values();
    bounds_and_cancelling();

    mapfuse_program_free(NULL), mapfuse_error_free(NULL), mapfuse_text_free(NULL), mapfuse_cancel_free(NULL);
    mapfuse_cancel(NULL);
    CHECK(!*mapfuse_error_help(NULL) && !mapfuse_error_span(NULL, NULL, NULL) && strchr(mapfuse_version(), '.'));
    return 0;
}
