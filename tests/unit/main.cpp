#include <gtest/gtest.h>

#include "common/os/process.h"
#include "replay/worker/worker_main.h"

int main(int argc, char** argv) {
  vkr::become_worker_if_asked(vkr::os::own_arguments(argc, argv));
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
