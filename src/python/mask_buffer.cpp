#include "python/mask_buffer.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <string>
#include <string_view>

namespace inferometer::python {

extern "C" int get_buffer(PyObject* object, BufferView* view, int flags) asm("PyObject_GetBuffer");
extern "C" void release_buffer(BufferView* view) asm("PyBuffer_Release");

namespace {

constexpr int with_format_and_strides = 0x1C;  // PyBUF_RECORDS_RO
constexpr Py_ssize_t word_size = sizeof(std::uint32_t);

bool is_torch_tensor(nanobind::handle object) {
  const nanobind::object torch = nanobind::module_::import_("sys").attr("modules").attr("get")("torch");
  return !torch.is_none() && nanobind::isinstance(object, torch.attr("Tensor"));
}

bool holds_words(const BufferView& view) {
  std::string_view format = view.format ? view.format : "B";
  if (format.find_first_of("@=<") == 0) format.remove_prefix(1);
  return view.item_size == word_size && format.size() == 1 && format.find_first_of("iIlL") == 0;
}

// ctypes gives no strides.
Py_ssize_t stride_of(const BufferView& view, int dimension) {
  if (view.strides) return view.strides[dimension];
  return dimension == view.dimensions - 1 ? word_size : word_size * view.shape[1];
}

template <class... Values>
[[noreturn]] void refuse_mask(fmt::format_string<Values...> problem, Values... values) {
  throw nanobind::value_error(fmt::vformat(problem, fmt::make_format_args(values...)).c_str());
}

}  // namespace

MaskBuffer::MaskBuffer(nanobind::handle object) {
  if (get_buffer(object.ptr(), &view_, with_format_and_strides) == 0) return;
  PyErr_Clear();
  // A tensor is no buffer, but its array shares its memory. PyTorch refuses that for one on a GPU.
  if (!is_torch_tensor(object)) {
    nanobind::raise_type_error("a mask is a buffer of int32, such as a numpy array, not %s",
                               nanobind::inst_name(object).c_str());
  }
  const nanobind::str type = nanobind::repr(object.attr("dtype"));
  if (!std::string_view{type.c_str()}.ends_with("int32"))
    nanobind::raise_type_error("a mask's items must be int32, not %s", type.c_str());
  if (get_buffer(object.attr("numpy")().ptr(), &view_, with_format_and_strides) != 0)
    throw nanobind::python_error{};
}

// By delegating, it releases the view when a check fails.
MaskBuffer::MaskBuffer(nanobind::handle object, std::size_t rows, std::size_t words) : MaskBuffer{object} {
  if (!holds_words(view_)) {
    nanobind::raise_type_error(
        "a mask's items must be int32, not of format '%s' and %zd bytes%s", view_.format ? view_.format : "B",
        view_.item_size, view_.item_size == 1 ? "; for raw bytes, pass memoryview(mask).cast('i')" : "");
  }
  if (view_.read_only != 0) refuse_mask("the mask is read-only");
  if (view_.dimensions != 1 && view_.dimensions != 2)
    refuse_mask("the mask has {} dimensions, but must have 1 or 2", view_.dimensions);
  const int last = view_.dimensions - 1;
  const auto height = static_cast<std::size_t>(last == 0 ? 1 : view_.shape[0]);
  const auto width = static_cast<std::size_t>(view_.shape[last]);
  if (height != rows) refuse_mask("the mask needs a row for each matcher: {}, not {}", rows, height);
  if (width < words) refuse_mask("the mask has {} words, but the vocabulary needs {}", width, words);
  if (width > 1 && stride_of(view_, last) != word_size) refuse_mask("a mask's words must be contiguous");
  const Py_ssize_t step = height > 1 ? std::abs(stride_of(view_, 0)) : 0;
  if (height > 1 && step < word_size * view_.shape[1]) refuse_mask("the mask's rows overlap");
  if (reinterpret_cast<std::uintptr_t>(view_.data) % word_size != 0 || step % word_size != 0)
    refuse_mask("the mask is not aligned to 4 bytes");
}

MaskBuffer::~MaskBuffer() { release_buffer(&view_); }

std::span<std::uint32_t> MaskBuffer::row(std::size_t number) const {
  const Py_ssize_t offset = static_cast<Py_ssize_t>(number) * stride_of(view_, 0) / word_size;
  return {static_cast<std::uint32_t*>(view_.data) + offset,
          static_cast<std::size_t>(view_.shape[view_.dimensions - 1])};
}

}  // namespace inferometer::python
