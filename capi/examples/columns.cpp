// Runs a stranger's formula on a whole column with nulls, within bounds, and asks first what the result will be.
//
//     c++ -std=c++17 columns.cpp $(pkg-config --cflags --libs mapfuse) && ./a.out 'net(price) / sum(price)'

#include <mapfuse.h>

#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

// Calls a function of mapfuse's, and throws its error.
template <class Function, class... Arguments> void check(Function function, Arguments... arguments) {
    MapfuseError *error;
    if (function(arguments..., &error) != MAPFUSE_OK) {
        std::unique_ptr<MapfuseError, decltype(&mapfuse_error_free)> owned(error, mapfuse_error_free);
        throw std::runtime_error(mapfuse_error_report(error));
    }
}

MapfuseArray column(std::vector<double> &values, std::vector<uint8_t> &bitmap, size_t rank, const size_t *shape) {
    MapfuseArray array{};
    array.size = sizeof array;
    array.dtype = MAPFUSE_F64;
    array.data = values.data();
    array.validity = bitmap.data();
    array.rank = rank;
    array.shape = shape;
    return array;
}

int main(int argc, char **argv) try {
    MapfuseOptions options{};
    options.size = sizeof options;
    options.functions = "net = lambda gross: gross / 1.25";
    options.max_operations = 1'000'000;
    options.max_bytes = 1 << 20;
    MapfuseProgram *compiled;
    check(mapfuse_compile, argc > 1 ? argv[1] : "net(price) / sum(price)", &options, &compiled);
    std::unique_ptr<MapfuseProgram, decltype(&mapfuse_program_free)> program(compiled, mapfuse_program_free);

    std::vector<double> prices{10, -1, 30};
    std::vector<uint8_t> present{0b101};
    size_t rows = prices.size(), results;
    MapfuseArray input = column(prices, present, 1, &rows);
    input.name = "price";

    MapfuseResult result{};
    result.size = sizeof result;
    check(mapfuse_describe, program.get(), &input, 1, &result, 1, &results);
    if (results != 1 || result.rank > 1 || result.dtype != MAPFUSE_F64) {
        throw std::runtime_error("the formula must give one column of doubles, or one double");
    }

    std::vector<double> values(result.rank ? result.shape[0] : 1);
    std::vector<uint8_t> bitmap((values.size() + 7) / 8);
    MapfuseArray output = column(values, bitmap, result.rank, result.shape);
    check(mapfuse_run, program.get(), &input, 1, &output, 1, nullptr);
    for (size_t row = 0; row < values.size(); row++) {
        bool is_there = bitmap[row / 8] >> row % 8 & 1;
        (is_there ? std::cout << values[row] : std::cout << "null") << (row + 1 < values.size() ? ' ' : '\n');
    }
} catch (const std::exception &failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
