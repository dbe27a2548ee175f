// Labels of any type to class numbers in one pass. numpy's unique sorts every row, which takes
// longer than many fits.
#include "bindings/topics.hpp"

namespace vorofit::bindings {
namespace {

constexpr Index kMostClasses = 10000;

// Numbers the distinct items of `Size` bytes in the order in which they first appear.
template <class Size>
class Groups {
 public:
  Groups(const char* items, Index stride, Size bytes)
      : items_(items), stride_(stride), bytes_(bytes) {}

  // The group of a row, which is first_rows.size() if it is new and add() must follow.
  VOROFIT_INLINE Index find(Index row) {
    const char* item = items_ + row * stride_;
    for (slot_ = hash(item);; slot_ = (slot_ + 1) & (size_of(slots_) - 1)) {
      const Slot& slot = slots_[slot_];
      if (!slot.item) return size_of(first_rows);
      if (is_same(slot.item, item)) return slot.group;
    }
  }

  void add(Index row) {
    slots_[slot_] = {items_ + row * stride_, size_of(first_rows)};
    first_rows.push_back(row);
    // A few classes can afford to almost never collide.
    if ((size_of(first_rows) < kMostClasses ? 16 : 2) * first_rows.size() < slots_.size()) return;
    bits_ += 2;
    slots_.assign(std::size_t{1} << bits_, {});
    for (const Index first : std::exchange(first_rows, {})) {
      find(first);
      add(first);
    }
  }

  Indices first_rows;

 private:
  struct Slot {
    const char* item = nullptr;
    Index group = 0;
  };

  // Folds the item's words, of which the last may overlap the one before.
  template <class Fold>
  VOROFIT_INLINE void for_each_word(const Fold& fold) const {
    const auto word = [&](const char* item, Index at) {
      std::uint64_t value = 0;
      bytes_ >= 8 ? std::memcpy(&value, item + at, 8) : std::memcpy(&value, item, bytes_);
      return value;
    };
    for (Index at = 0; at + 8 < bytes_; at += 8) fold(word, at);
    fold(word, bytes_ - 8);
  }
  VOROFIT_INLINE Index hash(const char* item) const {
    std::uint64_t mixed = 0;
    for_each_word([&](const auto& word, Index at) {
      mixed = (mixed ^ word(item, at) ^ word(item, at) >> 29) * 0x9e3779b97f4a7c15;
    });
    return static_cast<Index>(mixed >> (64 - bits_));
  }
  VOROFIT_INLINE bool is_same(const char* left, const char* right) const {
    std::uint64_t difference = 0;
    for_each_word(
        [&](const auto& word, Index at) { difference |= word(left, at) ^ word(right, at); });
    return difference == 0;
  }

  const char* const items_;
  const Index stride_;
  const Size bytes_;
  int bits_ = 6;
  Index slot_ = 0;
  std::vector<Slot> slots_ = std::vector<Slot>(64);
};

// Equal objects may live at different addresses, so only a dict can group them.
class ObjectGroups {
 public:
  ObjectGroups(const char* items, Index stride) : items_(items), stride_(stride) {}

  Index find(Index row) {
    PyObject* object = at(row);
    auto& recent = recent_[reinterpret_cast<std::uintptr_t>(object) / 16 % 61];
    if (recent.first == object) return recent.second;
    PyObject* group = PyDict_GetItemWithError(groups_.ptr(), object);
    if (PyErr_Occurred()) throw py::error_already_set();
    recent = {object, group ? PyLong_AsSsize_t(group) : size_of(first_rows)};
    return recent.second;
  }

  void add(Index row) {
    groups_[at(row)] = first_rows.size();
    first_rows.push_back(row);
  }

  Indices first_rows;

 private:
  PyObject* at(Index row) const {
    PyObject* object;
    std::memcpy(&object, items_ + row * stride_, sizeof object);
    return object ? object : Py_None;
  }

  const char* const items_;
  const Index stride_;
  py::dict groups_;
  std::pair<PyObject*, Index> recent_[61] = {};
};

// Writes codes from `row` on; returns the row at which a group passed `most_groups`, or the end.
template <class Code, class AnyGroups>
Index encode(AnyGroups& groups, Index row, Index rows, Index most_groups, Code* __restrict codes) {
  for (; row < rows; ++row) {
    const Index group = groups.find(row);
    if (group == size_of(groups.first_rows)) {
      groups.add(row);
      if (group == most_groups) break;
    }
    codes[row] = static_cast<Code>(group);
    if (row % (1 << 22) == (1 << 22) - 1 && PyErr_CheckSignals() != 0)
      throw py::error_already_set();
  }
  return row;
}

// (the first row of each group, each row's group). Stops at the first group past the limit.
template <class AnyGroups>
py::tuple number_rows(AnyGroups groups, Index rows, Index most_groups) {
  py::array codes = new_array(py::dtype::of<std::uint8_t>(), {rows});
  const Index done = encode(groups, 0, rows, 256, static_cast<std::uint8_t*>(codes.mutable_data()));
  if (done < rows) {
    codes = codes.attr("astype")("int32");
    encode(groups, done, rows, most_groups, static_cast<std::int32_t*>(codes.mutable_data()));
  }
  return py::make_tuple(py::array_t<Index>(size_of(groups.first_rows), groups.first_rows.data()),
                        codes);
}

py::tuple group_labels(const py::array& labels, Index most_groups) {
  require(labels.ndim() == 1, "labels must have one dimension");
  const auto* items = static_cast<const char*>(labels.data());
  const Index rows = labels.size(), stride = labels.strides()[0], bytes = labels.itemsize();
  if (labels.dtype().kind() == 'O')
    return number_rows(ObjectGroups(items, stride), rows, most_groups);
  if (bytes == 1)
    return number_rows(Groups(items, stride, std::integral_constant<Index, 1>()), rows,
                       most_groups);
  if (bytes == 4)
    return number_rows(Groups(items, stride, std::integral_constant<Index, 4>()), rows,
                       most_groups);
  if (bytes == 8)
    return number_rows(Groups(items, stride, std::integral_constant<Index, 8>()), rows,
                       most_groups);
  return number_rows(Groups(items, stride, bytes), rows, most_groups);
}

// codes[i] <- numbers[codes[i]], for codes from group_labels.
void renumber(py::array codes, const py::array_t<Index, py::array::c_style>& numbers) {
  const auto apply = [table = numbers.data(), rows = codes.size()](auto* __restrict code) {
    for (Index row = 0; row < rows; ++row)
      code[row] = static_cast<std::decay_t<decltype(*code)>>(table[code[row]]);
  };
  codes.itemsize() == 1 ? apply(static_cast<std::uint8_t*>(codes.mutable_data()))
                        : apply(static_cast<std::int32_t*>(codes.mutable_data()));
}

}  // namespace

void bind_labels(py::module_& module) {
  module.attr("MOST_CLASSES") = kMostClasses;
  module.def("group_labels", &group_labels);
  module.def("renumber", &renumber);
}

}  // namespace vorofit::bindings
