#pragma once

#include "base/file.hpp"
#include "report/rebuild.hpp"

// Tables in the form that a data frame has in memory, so that Python parses no cell and guesses no type.
//
// A line of JSON gives the `rows`, and each of the `columns` with its `name` and `type`. Their cells follow,
// column by column, as 8 bytes each in this machine's order. A `float` is NaN where absent. An `int`, an
// `int?` and a `bool` are integers, the least of which is absent. A `text` or a `category` is a position in
// the column's `texts`, or -1.
namespace inferometer::report {

// Both throw Error.
void write_requests_frame(const RunFolder& run, const ReportChanges& changes, OutputFile& out);
void write_stages_frame(const RunFolder& run, const ReportChanges& changes, OutputFile& out);

}  // namespace inferometer::report
