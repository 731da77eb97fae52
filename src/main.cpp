#include "cli/commands.hpp"

int main(int argc, char** argv) { return inferometer::cli::dispatch({argv + 1, argv + argc}); }
