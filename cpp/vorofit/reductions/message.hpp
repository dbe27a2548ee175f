// A reduction or its result as a flat list of numbers, to be sent to another process.
#pragma once

#include <stdexcept>
#include <tuple>

#include "vorofit/matrix/double_double.hpp"
#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// Writing and reading walk the same fields, so one walk serves both.
class Message {
 public:
  template <class... Records>
  static Vector write(const Records&... records) {
    Message counter(nullptr, nullptr, std::numeric_limits<Index>::max());
    (counter.visit(const_cast<Records&>(records)), ...);
    Vector numbers(counter.position_);
    Message writer(nullptr, numbers.data(), numbers.size());
    (writer.visit(const_cast<Records&>(records)), ...);
    return numbers;
  }

  template <class... Records>
  static void read(const Vector& numbers, Records&... records) {
    Message reader(numbers.data(), nullptr, numbers.size());
    (reader.visit(records), ...);
  }

 private:
  Message(const double* from, double* to, Index size) : from_(from), to_(to), size_(size) {}

  void copy(double* numbers, Index count) {
    if (count > size_ - position_) throw std::invalid_argument("the message is cut short");
    if (from_) std::copy_n(from_ + position_, count, numbers);
    if (to_) std::copy_n(numbers, count, to_ + position_);
    position_ += count;
  }

  template <class Value>
  Value passed(Value value) {
    visit(value);
    return value;
  }

  template <int Columns>
  void visit(Eigen::Matrix<double, Eigen::Dynamic, Columns>& table) {
    const Index rows = passed(table.rows()), columns = passed(table.cols());
    if (from_) table.resize(rows, columns);
    copy(table.data(), table.size());
  }

  template <class Item>
  void visit(std::vector<Item>& items) {
    const Index count = passed(size_of(items));
    if (from_) items.resize(count);
    for (Item& item : items) visit(item);
  }

  template <class Value>
  void visit(Value& value) {
    if constexpr (std::is_class_v<Value>) {
      std::apply([this](auto&... fields) { (this->visit(fields), ...); }, value.fields());
    } else {
      auto number = static_cast<double>(value);
      copy(&number, 1);
      using Plain = std::conditional_t<std::is_same_v<Value, double>, double, Index>;
      if (from_) value = static_cast<Value>(static_cast<Plain>(number));
    }
  }

  const double* const from_;
  double* const to_;
  const Index size_;
  Index position_ = 0;
};

}  // namespace vorofit
