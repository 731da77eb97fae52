#pragma once

#include <deque>
#include <future>
#include <optional>
#include <vector>

#include "net/http_client.hpp"

namespace inferometer::net {

struct PoolSize {
  std::size_t ahead = 0;  // Connections to have before a stage.
  // Idle ones to keep from then on, and more whenever a request finds none.
  std::size_t spare = 0;
  std::size_t most = 0;  // No spare one is opened beyond so many connections.
};

// Opens connections into a client's pool before any request needs them. It lives on the client's loop.
class PoolFiller {
 public:
  // The first failure, after which no more were tried.
  using Outcome = std::optional<RequestError>;

  PoolFiller(EventLoop& loop, HttpClient& client);

  // Fulfils `outcome` when the client has `size.ahead` connections, or one has failed.
  void fill(PoolSize size, std::promise<Outcome> outcome);
  // Replaces the connection that a request has just taken. `had_none` if it had to open its own.
  void on_taken(bool had_none);

 private:
  class Lane final : public HttpExchange {
   public:
    explicit Lane(PoolFiller& filler) : filler_{filler} {}

    std::string_view request_bytes() const override { return {}; }
    void on_complete(Instant /*at*/) override { filler_.on_lane_free(*this); }
    void on_failure(RequestError error, Instant at) override;

   private:
    PoolFiller& filler_;
  };

  std::size_t opening() const { return lanes_.size() - free_lanes_.size(); }
  void open_one();
  void on_lane_free(Lane& lane);
  void go_on_filling();
  void open_spares(std::size_t at_most);
  void on_beat();

  HttpClient& client_;
  Timer beat_;
  PoolSize size_;
  std::deque<Lane> lanes_;
  std::vector<Lane*> free_lanes_;
  std::size_t left_ = 0;
  Outcome failure_;
  std::optional<std::promise<Outcome>> outcome_;  // While it fills.
};

}  // namespace inferometer::net
