#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace inferometer::net {

// Reads HTTP/1.x messages, with the same result however the bytes are split. It does no I/O.
class HttpParser {
 public:
  static constexpr std::size_t max_head_bytes = std::size_t{64} << 10U;

  // The views are valid during the call.
  class Handler {
   public:
    virtual ~Handler() = default;
    virtual void on_request_line(std::string_view /*method*/, std::string_view /*target*/) {}
    virtual void on_version(int /*version*/) {}  // Of a request: 10 or 11.
    virtual void on_status(int /*status*/) {}
    virtual void on_header(std::string_view /*name*/, std::string_view /*value*/) {}
    virtual void on_head_end() {}
    virtual void on_body(std::string_view bytes) = 0;  // Without chunk framing.
  };

  enum class Kind : std::uint8_t { request, response };
  enum class Progress : std::uint8_t { need_more, complete, failed };

  HttpParser(Kind kind, Handler& handler);
  ~HttpParser();

  // Consumes from the front of `input`, at most to the end of one message. The next call starts another.
  [[nodiscard]] Progress feed(std::string_view& input);
  // The connection has ended: true if that completes the message.
  [[nodiscard]] bool finish();

  void warm_up() const;  // Starts to load its state into the CPU's cache.

  bool keep_alive() const;             // Once complete.
  const std::string& failure() const;  // Once failed.

  class Implementation;

 private:
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace inferometer::net
