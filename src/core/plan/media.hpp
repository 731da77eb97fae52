#pragma once

namespace inferometer {

// The images, video and sound to generate.
struct MediaPlan {};

}  // namespace inferometer
