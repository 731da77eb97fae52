#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/base64.hpp"
#include "prompts/media/encode.hpp"
#include "prompts/media/media.hpp"

namespace inferometer::workload {
namespace {

// As many as inference-perf keeps.
constexpr std::size_t plain_clips_per_profile = 4;

// The first, if no weight is positive.
template <class Shape>
std::size_t draw_shape(const MediumPlan<Shape>& medium, Rng rng) {
  double total = 0;
  for (const auto& choice : medium.shapes) total += choice.weight;
  double point = rng.uniform() * total;
  for (std::size_t i = 0; i < medium.shapes.size(); ++i) {
    point -= medium.shapes[i].weight;
    if (point < 0) return i;
  }
  return 0;
}

template <class Shape>
void add_items(const MediumPlan<Shape>& medium, std::optional<std::int64_t> count, Rng rng, auto make,
               std::vector<MediaItem>& items) {
  if (!count) count = medium.count ? sample(*medium.count, rng.fork("count")) : 0;
  for (std::int64_t i = 0; i < *count; ++i) {
    const Rng own = rng.fork("item").fork(static_cast<std::uint64_t>(i));
    items.push_back(make(draw_shape(medium, own.fork("shape")), own.fork("content")));
    items.back().position = draw_position(medium.insertion_point, own.fork("position"));
  }
}

void attach(MediaItem& item, MediaKind kind, std::string mime_type, std::string_view file) {
  item.info.bytes = item.info.bytes.value_or(0) + std::ssize(file);
  item.parts.push_back({kind, base64(file), std::move(mime_type)});
}

void attach_image(MediaItem& item, ImageFormat format, Resolution size, MediaContent content, Rng rng) {
  attach(item, MediaKind::image, "image/" + std::string{name_of(format)},
         encode_image(format, size, content, rng));
}

MediaItem empty_video(const VideoProfile& profile) {
  return {{.kind = MediaKind::video,
           .width = profile.resolution.width,
           .height = profile.resolution.height,
           .frames = profile.frames}};
}

MediaItem make_mp4(VideoProfile profile, MediaContent content, Rng rng) {
  // H.264 keeps one colour for each square of four pixels.
  profile.resolution = {profile.resolution.width / 2 * 2, profile.resolution.height / 2 * 2};
  MediaItem item = empty_video(profile);
  attach(item, MediaKind::video, "video/mp4", encode_mp4(profile, content, rng));
  return item;
}

}  // namespace

MediaGenerator::MediaGenerator(MediaPlan plan, Seed seed, const CachePlan& cache)
    : plan_{std::move(plan)}, name_space_{cache.mode == CacheMode::fresh ? cache.name_space : 0} {
  if (plan_.video_format != VideoFormat::mp4 || !plan_.video.count || largest(*plan_.video.count) == 0)
    return;
  if (plan_.content == MediaContent::noise) {
    make_mp4({{16, 16}, 1}, plan_.content, Rng{seed});  // Finds a missing ffmpeg before the run.
    return;
  }
  for (const auto& choice : plan_.video.shapes) {
    for (std::size_t i = 0; i < plain_clips_per_profile; ++i)
      clips_.push_back(
          make_mp4(choice.shape, plan_.content, of_this_run(rng_for(seed, "clip", clips_.size()))));
  }
}

std::vector<MediaItem> MediaGenerator::make(Rng rng, std::optional<std::int64_t> images) const {
  std::vector<MediaItem> items;
  add_items(plan_.image, images, rng.fork("image"), std::bind_front(&MediaGenerator::make_image, this),
            items);
  add_items(plan_.video, {}, rng.fork("video"), std::bind_front(&MediaGenerator::make_video, this), items);
  add_items(plan_.audio, {}, rng.fork("audio"), std::bind_front(&MediaGenerator::make_audio, this), items);
  return items;
}

MediaItem MediaGenerator::make_image(std::size_t shape, Rng rng) const {
  const Resolution size = plan_.image.shapes[shape].shape;
  MediaItem item{{.kind = MediaKind::image, .width = size.width, .height = size.height}};
  attach_image(item, plan_.image_format, size, plan_.content, of_this_run(rng));
  return item;
}

MediaItem MediaGenerator::make_video(std::size_t shape, Rng rng) const {
  if (!clips_.empty()) return clips_[shape * plain_clips_per_profile + rng.below(plain_clips_per_profile)];
  rng = of_this_run(rng);
  const VideoProfile& profile = plan_.video.shapes[shape].shape;
  if (plan_.video_format == VideoFormat::mp4) return make_mp4(profile, plan_.content, rng);
  const ImageFormat format =
      plan_.video_format == VideoFormat::png_frames ? ImageFormat::png : ImageFormat::jpeg;
  MediaItem item = empty_video(profile);
  for (std::int64_t i = 0; i < profile.frames; ++i)
    attach_image(item, format, profile.resolution, plan_.content, Rng{rng.next()});
  return item;
}

MediaItem MediaGenerator::make_audio(std::size_t shape, Rng rng) const {
  const double seconds = plan_.audio.shapes[shape].shape.seconds;
  const std::int64_t samples = std::max<std::int64_t>(1, std::llround(seconds * samples_per_second));
  MediaItem item{{.kind = MediaKind::audio, .seconds = static_cast<double>(samples) / samples_per_second}};
  attach(item, MediaKind::audio, "audio/wav", encode_wav(samples, plan_.content, of_this_run(rng)));
  return item;
}

bool warms_up_with_other_media(const Plan& plan) { return plan.load.warmup && plan.load.warmup->salt; }

RequestMedia::RequestMedia(const Plan& plan, std::optional<Seed> seed)
    : generator_{plan.data.media.value_or(MediaPlan{}), seed.value_or(plan.seed), plan.load.cache},
      measured_{Rng{seed.value_or(plan.seed)}.fork("media")},
      warmup_{warms_up_with_other_media(plan) ? measured_.fork("warm-up") : measured_} {}

void RequestMedia::add(const Ticket& ticket, Request& request, std::optional<std::int64_t> images) const {
  const Rng& rng = ticket.id.phase == Phase::warmup ? warmup_ : measured_;
  std::vector<MediaItem> items = generator_.make(rng.fork(ticket.number), images);
  if (!items.empty()) place_media(std::move(items), request.messages.back(), request);
}

}  // namespace inferometer::workload
