// A raster calculator that works tile by tile, with nodata and a halo. Its picture is the same for every size of tile.
//
//     cc raster.c $(pkg-config --cflags --libs mapfuse) && ./a.out 'move_max(nir - red, 2, 1)' 3

#include <mapfuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEIGHT = 6, WIDTH = 8, NODATA = -9999 };

static int16_t red[HEIGHT][WIDTH], nir[HEIGHT][WIDTH];
static const ptrdiff_t STRIDES[] = {sizeof red[0], sizeof red[0][0]};
static MapfuseError *error;

// How much a vegetation index changes from west to east and from north to south, in thousandths.
static const char *const FORMULA =
    "hypot((v := pad(1000 * f32(nir - red) / (nir + red), 1, mode='edge'))[1:-1, 2:] - v[1:-1, :-2],"
    " v[2:, 1:-1] - v[:-2, 1:-1])";

// Nodata becomes a missing value on the way in, and nodata again on the way out.
static const char *const WRAPPER = "red = nullif(red, nodata); nir = nullif(nir, nodata); coalesce((\n%s\n), nodata)";

typedef struct {
    size_t start[2], shape[2];
} Window;

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static void check(MapfuseStatus status) {
    if (status != MAPFUSE_OK) {
        fprintf(stderr, "%s\n", mapfuse_error_report(error));
        exit(1);
    }
}

static MapfuseArray pixels(const char *name, int16_t *first, const size_t *shape, const ptrdiff_t *strides) {
    return (MapfuseArray){.size = sizeof(MapfuseArray), .name = name, .dtype = MAPFUSE_I16, .data = first, .rank = 2,
                          .shape = shape, .strides = strides};
}

static void describe_inputs(MapfuseArray inputs[3], const Window *window) {
    static int64_t nodata = NODATA;
    inputs[0] = pixels("red", &red[window->start[0]][window->start[1]], window->shape, STRIDES);
    inputs[1] = pixels("nir", &nir[window->start[0]][window->start[1]], window->shape, STRIDES);
    inputs[2] = (MapfuseArray){.size = sizeof(MapfuseArray), .name = "nodata", .dtype = MAPFUSE_I64, .data = &nodata,
                               .flags = MAPFUSE_WEAK};
}

static MapfuseProgram *compiled(const char *formula) {
    size_t length = strlen(WRAPPER) + strlen(formula);
    char *text = malloc(length);
    snprintf(text, length, WRAPPER, formula);
    MapfuseOptions options = {.size = sizeof options, .flags = MAPFUSE_CAST_OUTPUTS, .max_bytes = 1 << 20,
                              .tiled_axes = (const int32_t[]){-2, -1}, .tiled_axis_count = 2};
    MapfuseProgram *program;
    MapfuseStatus status = mapfuse_compile(text, &options, &program, &error);
    free(text);
    check(status);
    return program;
}

int main(int argc, char **argv) {
    size_t side = argc > 2 && atoi(argv[2]) > 0 ? (size_t)atoi(argv[2]) : 4;
    for (int row = 0; row < HEIGHT; row++) {
        for (int column = 0; column < WIDTH; column++) {
            red[row][column] = (int16_t)(900 - 20 * row * column);
            nir[row][column] = (int16_t)(row == 2 && column == 3 ? NODATA : 1000 + 35 * column * column);
        }
    }
    MapfuseProgram *program = compiled(argc > 1 && *argv[1] ? argv[1] : FORMULA);

    // Ask for the halo, and for the picture's shape. A formula that slices gives a smaller picture than the raster.
    const Window raster = {{0, 0}, {HEIGHT, WIDTH}};
    MapfuseArray inputs[3];
    describe_inputs(inputs, &raster);
    size_t before[2], after[2], count;
    MapfuseResult result = {.size = sizeof result};
    check(mapfuse_halo(program, inputs, 3, before, after, &error));
    check(mapfuse_describe(program, inputs, 3, &result, 1, &count, &error));
    if (result.rank != 2) {
        fprintf(stderr, "the formula must give a picture\n");
        exit(1);
    }
    const size_t height = result.shape[0], width = result.shape[1];
    int16_t *picture = calloc(2 * height * width + 1, sizeof *picture), *scratch = picture + height * width;

    MapfuseCall *call = NULL;
    for (size_t top = 0; top < height; top += side) {
        for (size_t left = 0; left < width; left += side) {
            const Window wanted = {{top, left}, {least(side, height - top), least(side, width - left)}};
            Window given;
            size_t computed[2];
            for (int axis = 0; axis < 2; axis++) {
                size_t end = least(wanted.start[axis] + wanted.shape[axis] + after[axis], raster.shape[axis]);
                given.start[axis] = wanted.start[axis] - least(before[axis], wanted.start[axis]);
                given.shape[axis] = end - given.start[axis];
                computed[axis] = given.shape[axis] + result.shape[axis] - raster.shape[axis];
            }
            describe_inputs(inputs, &given);
            MapfuseArray output = pixels(NULL, scratch, computed, NULL);
            // Tiles of the first one's shape run with the least to check. The others work too.
            if (!call) check(mapfuse_prepare(program, inputs, 3, &output, 1, &call, &error));
            check(mapfuse_call(call, inputs, 3, &output, 1, NULL, &error));

            for (size_t row = top; row < top + wanted.shape[0]; row++) {
                const int16_t *first = scratch + (row - given.start[0]) * computed[1] + (left - given.start[1]);
                memcpy(picture + row * width + left, first, wanted.shape[1] * sizeof *picture);
            }
        }
    }
    for (size_t pixel = 0; pixel < height * width; pixel++) {
        printf("%6d%s", picture[pixel], (pixel + 1) % width ? "" : "\n");
    }
    free(picture);
    mapfuse_call_free(call);
    mapfuse_program_free(program);
    return 0;
}
