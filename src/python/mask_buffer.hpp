#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace inferometer::python {

// Py_buffer, which Python 3.10 has too, but declares for the stable ABI only from 3.11 on.
struct BufferView {
  void* data;
  PyObject* owner;
  Py_ssize_t bytes;
  Py_ssize_t item_size;
  int read_only;
  int dimensions;
  char* format;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  Py_ssize_t* suboffsets;
  void* internal;
};

// Borrows a Python object's memory as rows of mask words. Needs the GIL to be made and destroyed.
class MaskBuffer {
 public:
  // Raises TypeError or ValueError unless it has that many rows, each writable and of `words` or more.
  MaskBuffer(nanobind::handle object, std::size_t rows, std::size_t words);
  MaskBuffer(const MaskBuffer&) = delete;
  MaskBuffer& operator=(const MaskBuffer&) = delete;
  ~MaskBuffer();

  std::span<std::uint32_t> row(std::size_t number) const;

 private:
  explicit MaskBuffer(nanobind::handle object);

  BufferView view_{};
};

}  // namespace inferometer::python
