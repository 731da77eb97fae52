#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/plan.hpp"
#include "model/request.hpp"
#include "prompts/ticket.hpp"

namespace inferometer::workload {

// One image, video or sound, ready to send.
struct MediaItem {
  MediaInfo info;
  std::vector<ContentPart> parts;  // One, or one for each frame of a video that is sent as images.
  std::int64_t position = 0;       // From 0 to InsertionPoint::end.
};

std::int64_t draw_position(const InsertionPoint& point, Rng rng);

// Puts the items between the characters of `message.content`, which becomes `message.parts`, and lists them
// in `request.media`. Items at one position keep their order. Without items, nothing changes.
void place_media(std::vector<MediaItem> items, Message& message, Request& request);

// Its items depend on the plan, the seed and the Rng alone. Any number of threads may call it at once.
class MediaGenerator {
 public:
  // Throws Error if the plan has mp4 video and ffmpeg cannot make it. Under a fresh cache the items' content
  // is the run's own, while their number, shapes and places still follow the seed.
  explicit MediaGenerator(MediaPlan plan, Seed seed = 0, const CachePlan& cache = {});

  // Images, then videos, then sounds. `images` stands in for the plan's count of images.
  std::vector<MediaItem> make(Rng rng, std::optional<std::int64_t> images = {}) const;

 private:
  MediaItem make_image(std::size_t shape, Rng rng) const;
  MediaItem make_video(std::size_t shape, Rng rng) const;
  MediaItem make_audio(std::size_t shape, Rng rng) const;
  Rng of_this_run(Rng rng) const { return name_space_ == 0 ? rng : rng.fork(name_space_); }

  MediaPlan plan_;
  Seed name_space_;
  std::vector<MediaItem> clips_;  // Plain mp4 videos, a few for each profile in turn.
};

// Servers also cache media by their bytes, which a salt in the text does not change.
bool warms_up_with_other_media(const Plan& plan);

// `data.multimodal`, for a data type that makes up its text.
class RequestMedia {
 public:
  // `seed` stands in for the plan's.
  explicit RequestMedia(const Plan& plan, std::optional<Seed> seed = {});

  // Adds the ticket's items, if it has any, to the last message. With `images` it has exactly so many
  // images, of the default shape if the plan gives none. Items need a request that has messages.
  void add(const Ticket& ticket, Request& request, std::optional<std::int64_t> images = {}) const;

 private:
  MediaGenerator generator_;
  Rng measured_, warmup_;
};

struct ImageFacts {
  std::string_view mime_type;
  std::int64_t width = 0, height = 0;
};

// From the headers of a JPEG, PNG or WebP file. Absent for anything else, and for a file that is cut short.
std::optional<ImageFacts> inspect_image(std::string_view bytes);

struct AudioFacts {
  std::string_view mime_type;
  std::optional<double> seconds;  // Of WAV and FLAC.
};

// From the headers of a WAV, FLAC, Ogg or MP3 file. Absent for anything else.
std::optional<AudioFacts> inspect_audio(std::string_view bytes);

// An image file as an item at position 0. Absent where `inspect_image` is.
std::optional<MediaItem> image_item(std::string_view bytes);

}  // namespace inferometer::workload
