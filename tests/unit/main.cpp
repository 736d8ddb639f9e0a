#include <gtest/gtest.h>

#include "replay/worker/worker_main.h"

int main(int argc, char** argv) {
  vkr::become_worker_if_asked({argv, argv + argc});
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
