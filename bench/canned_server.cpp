// Answers each completion request on loopback with the same one-token stream, for less CPU than any client
// needs to ask. Prints its URL. On SIGTERM it prints what it served as a line of JSON, then the last
// request's body.

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <iostream>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>

namespace {

constexpr std::size_t max_request_bytes = std::size_t{64} << 20U;
constexpr std::string_view not_found = "HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n";

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), call};
  return result;
}

// The events that vLLM sends for one token with usage, each in a chunk of its own.
std::string one_token_reply() {
  const std::string start = R"({"id":"cmpl-0","object":"text_completion","created":1,"model":"canned",)";
  const std::array<std::string, 3> events{
      start + R"("choices":[{"index":0,"text":" the","logprobs":null,"finish_reason":"length"}]})",
      start + R"("choices":[],"usage":{"prompt_tokens":16,"completion_tokens":1,"total_tokens":17}})",
      "[DONE]"};
  std::ostringstream reply;
  reply << "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
  for (const std::string& event : events) {
    const std::string chunk = "data: " + event + "\n\n";
    reply << std::hex << chunk.size() << "\r\n" << chunk << "\r\n";
  }
  reply << "0\r\n\r\n";
  return reply.str();
}

std::size_t body_size(std::string_view head) {
  for (const std::string_view name : {"\nContent-Length: ", "\ncontent-length: "}) {
    const std::size_t at = head.find(name);
    if (at == std::string_view::npos) continue;
    std::size_t size = 0;
    std::from_chars(head.data() + at + name.size(), head.data() + head.size(), size);
    return size;
  }
  return 0;
}

struct Connection {
  std::string unread;
  bool has_asked = false;  // For a completion; a client's probes do not count.
};

class Server {
 public:
  // Returns the port.
  int listen_on_loopback() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const int on = 1;
    checked(setsockopt(listener_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
    checked(bind(listener_, generic, size), "bind");
    checked(listen(listener_, SOMAXCONN), "listen");
    checked(getsockname(listener_, generic, &size), "getsockname");
    watch(listener_);
    return ntohs(address.sin_port);
  }

  void serve_until_readable(int stop) {
    watch(stop);
    std::array<epoll_event, 256> events{};
    while (true) {
      const int count = epoll_wait(epoll_, events.data(), events.size(), -1);
      if (count < 0 && errno == EINTR) continue;
      now_ = std::chrono::steady_clock::now().time_since_epoch();
      for (const epoll_event& event : std::span{events}.first(checked(count, "epoll_wait"))) {
        const int descriptor = event.data.fd;
        if (descriptor == stop) return;
        if (descriptor == listener_)
          watch(checked(accept(listener_, nullptr, nullptr), "accept"));
        else if (!serve(descriptor))
          drop(descriptor);
      }
    }
  }

  void report() const {
    std::cout << R"({"requests": )" << requests_ << R"(, "connections": )" << connections_used_
              << R"(, "first_ns": )" << first_.count() << R"(, "last_ns": )" << last_.count() << "}\n"
              << last_body_;
  }

 private:
  void watch(int descriptor) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = descriptor}};
    checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, descriptor, &event), "epoll_ctl");
  }

  void drop(int descriptor) {
    connections_.erase(descriptor);
    close(descriptor);
  }

  // False once the connection is of no more use.
  bool serve(int descriptor) {
    const ssize_t size = recv(descriptor, block_.data(), block_.size(), 0);
    if (size <= 0) return false;
    Connection& connection = connections_[descriptor];
    std::string& unread = connection.unread;
    unread.append(block_.data(), static_cast<std::size_t>(size));
    for (auto end = unread.find("\r\n\r\n"); end != std::string::npos; end = unread.find("\r\n\r\n")) {
      const std::string_view head{unread.data(), end + 4};
      const std::size_t length = body_size(head);
      if (unread.size() - head.size() < length) break;
      const bool is_completion = head.starts_with("POST /v1/completions ");
      if (is_completion) count(connection, std::string_view{unread}.substr(head.size(), length));
      const std::string_view reply = is_completion ? std::string_view{reply_} : not_found;
      if (send(descriptor, reply.data(), reply.size(), MSG_NOSIGNAL | MSG_DONTWAIT) != std::ssize(reply))
        return false;
      unread.erase(0, head.size() + length);
    }
    return unread.size() <= max_request_bytes;
  }

  void count(Connection& connection, std::string_view body) {
    if (requests_++ == 0) first_ = now_;
    last_ = now_;
    last_body_ = body;
    if (!connection.has_asked) ++connections_used_;
    connection.has_asked = true;
  }

  int listener_ = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::string reply_ = one_token_reply();
  std::array<char, 65536> block_{};
  std::unordered_map<int, Connection> connections_;
  std::chrono::nanoseconds now_{}, first_{}, last_{};
  std::size_t requests_ = 0, connections_used_ = 0;
  std::string last_body_;
};

int termination_descriptor() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return checked(signalfd(-1, &signals, 0), "signalfd");
}

}  // namespace

int main() {
  try {
    const int stop = termination_descriptor();
    Server server;
    std::cout << "http://127.0.0.1:" << server.listen_on_loopback() << '\n' << std::flush;
    server.serve_until_readable(stop);
    server.report();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "canned-server: " << error.what() << '\n';
    return 1;
  }
}
