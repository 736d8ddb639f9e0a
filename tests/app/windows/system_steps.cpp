// Steps that only Windows can play.
#include <windows.h>

#include "tests/app/player.h"

namespace vkr::test {

Steps system_steps() {
  // This runs none of the C library's exit handlers.
  return {{"exit_process", [](Player&, const Json&) { ExitProcess(0); }}};
}

}  // namespace vkr::test
