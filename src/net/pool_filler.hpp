#pragma once

#include <deque>
#include <future>
#include <optional>

#include "net/http_client.hpp"

namespace inferometer::net {

// Opens connections into a client's pool before any request needs them. It lives on the client's loop.
class PoolFiller {
 public:
  // The first failure, after which no more were tried.
  using Outcome = std::optional<RequestError>;

  // Starts at once, and fulfils `outcome` when the client has `count` connections or one has failed.
  PoolFiller(HttpClient& client, std::size_t count, std::promise<Outcome> outcome);

 private:
  class Lane final : public HttpExchange {
   public:
    explicit Lane(PoolFiller& filler) : filler_{filler} {}

    std::string_view request_bytes() const override { return {}; }
    void on_complete(Instant at) override;
    void on_failure(RequestError error, Instant at) override;

    void on_connected(const ConnectTimes& /*times*/) override {}
    void on_resend() override {}
    void on_sent(Instant /*at*/) override {}
    void on_receipt(const Receipt& /*receipt*/) override {}
    void on_status(int /*status*/) override {}
    void on_header(std::string_view /*name*/, std::string_view /*value*/) override {}
    void on_body(std::string_view /*bytes*/) override {}

   private:
    PoolFiller& filler_;
  };

  // Enough to hide a distant server's round trips, and too few to overflow its listen queue.
  static constexpr std::size_t lane_count = 16;

  void go_on(Lane& lane);

  HttpClient& client_;
  std::size_t left_;
  std::deque<Lane> lanes_;
  std::size_t busy_lanes_ = lane_count;
  Outcome failure_;
  std::promise<Outcome> outcome_;
};

}  // namespace inferometer::net
