// Runs a user's formula on two bands of a raster, whose pixels are interleaved.
//
//     cc ndvi.c $(pkg-config --cflags --libs mapfuse) && ./a.out '(f32(nir) - red) / (f32(nir) + red)'

#include <mapfuse.h>
#include <stdio.h>

int main(int argc, char **argv) {
    const char *formula = argc > 1 ? argv[1] : "(f32(nir) - red) / (f32(nir) + red)";
    uint16_t pixels[2][2][2] = {{{100, 300}, {200, 200}}, {{300, 100}, {50, 350}}};
    float index[2][2];

    size_t shape[] = {2, 2};
    ptrdiff_t strides[] = {sizeof pixels[0], sizeof pixels[0][0]};
    MapfuseArray red = {.size = sizeof red, .name = "red", .dtype = MAPFUSE_U16, .data = &pixels[0][0][0],
                        .rank = 2, .shape = shape, .strides = strides};
    MapfuseArray nir = red;
    nir.name = "nir";
    nir.data = &pixels[0][0][1];
    MapfuseArray inputs[] = {red, nir};
    MapfuseArray output = {.size = sizeof output, .dtype = MAPFUSE_F32, .data = index, .rank = 2, .shape = shape};

    MapfuseProgram *program;
    MapfuseError *error;
    if (mapfuse_compile(formula, NULL, &program, &error) == MAPFUSE_OK &&
        mapfuse_run(program, inputs, 2, &output, 1, NULL, &error) == MAPFUSE_OK) {
        printf("%g %g %g %g\n", index[0][0], index[0][1], index[1][0], index[1][1]);
    } else {
        fprintf(stderr, "%s\n", mapfuse_error_report(error));
    }
    int status = mapfuse_error_code(error) != MAPFUSE_OK;
    mapfuse_error_free(error);
    mapfuse_program_free(program);
    return status;
}
