// A frame's columns as compressed rows, with an entry for each.
#include <cmath>

#include "bindings/topics.hpp"

namespace vorofit::bindings {
namespace {

constexpr double kNoColumn = -1;  // in a lookup; anything lower is refused

struct FrameColumn {
  View view;
  Vector lookup;  // from codes to columns of the design; empty for numbers
  std::int32_t first;
};

// Returns whether all was finite, and every code known. The code -1 is the lookup's last.
bool write_entries(const FrameColumn& column, const double* line, Index count, Index stride,
                   double* values, std::int32_t* indices) {
  bool is_clean = true;
  const Index size = column.lookup.size();
  for (Index i = 0; i < count; ++i) {
    double value = line[i], place = column.first;
    if (size > 0) {
      const auto code = static_cast<Index>(value);
      const double found = column.lookup[code < 0 || code >= size ? size - 1 : code];
      value = found > kNoColumn;
      place = std::max(found, place);
      is_clean &= found >= kNoColumn;
    }
    is_clean &= std::isfinite(value);
    values[i * stride] = value;
    indices[i * stride] = static_cast<std::int32_t>(place);
  }
  return is_clean;
}

py::tuple interleave(const py::list& given, Index rows) {
  std::vector<FrameColumn> columns;
  for (const py::handle each : given) {
    const auto parts = each.cast<py::tuple>();
    columns.push_back({view_of(parts[0]), vector_of(parts[1]), parts[2].cast<std::int32_t>()});
    require(columns.back().view.rows == rows, "lengths differ");
  }
  const Index width = size_of(columns);
  py::array_t<double> values(rows * width);
  py::array_t<std::int32_t> indices(rows * width);
  double* to_values = values.mutable_data();
  std::int32_t* to_indices = indices.mutable_data();
  const auto cycles = static_cast<double>(4 * rows * width);
  without_gil(cycles, [&] {
    constexpr Index kBlockRows = 128;
    const Index stripes = count_stripes(cycles);
    parallel_for(stripes, [&](Index stripe) {
      const Panel line(1, kBlockRows);
      for (Range own = split(rows, stripe, stripes); own.size() > 0; own.begin += kBlockRows) {
        const Index count = std::min(kBlockRows, own.size());
        for (Index j = 0, at = own.begin * width; j < width; ++j, ++at) {
          pack(columns[j].view, {own.begin, count}, line);
          if (!write_entries(columns[j], line[0], count, width, to_values + at, to_indices + at))
            throw NotFinite();
        }
      }
    });
  });
  return py::make_tuple(values, indices);
}

}  // namespace

void bind_frames(py::module_& module) { module.def("interleave", &interleave); }

}  // namespace vorofit::bindings
