# Builds the code that instrumented programs carry into a flat image for each target.
function(add_runtime_image architecture)
  find_program(${architecture}_compiler ${architecture}-linux-gnu-g++ REQUIRED)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${architecture}.bin)
  set(sources ${CMAKE_CURRENT_SOURCE_DIR}/${architecture}.S ${CMAKE_CURRENT_SOURCE_DIR}/attach.cpp)
  file(GLOB headers ${CMAKE_CURRENT_SOURCE_DIR}/*.h)
  add_custom_command(OUTPUT ${image}
    COMMAND ${${architecture}_compiler} -std=c++20 -O2 -Wall -Wextra -I${PROJECT_SOURCE_DIR}/src
      -ffreestanding -fPIE -fno-exceptions -fno-stack-protector -fasynchronous-unwind-tables
      -mgeneral-regs-only -nostdlib -static -Wl,--build-id=none
      -T ${CMAKE_CURRENT_SOURCE_DIR}/image.ld ${ARGN} ${sources} -o ${architecture}.elf
    COMMAND ${architecture}-linux-gnu-objcopy -O binary ${architecture}.elf ${image}
    DEPENDS ${sources} ${headers} image.ld
    VERBATIM)
  add_custom_target(runtime_${architecture} DEPENDS ${image})
  add_dependencies(temper_library runtime_${architecture})
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/rewrite/runtime_image.cpp DIRECTORY ${PROJECT_SOURCE_DIR}
    APPEND PROPERTY OBJECT_DEPENDS ${image})
endfunction()

add_runtime_image(x86_64 -fcf-protection=none)
add_runtime_image(aarch64 -march=armv8-a -mno-outline-atomics -mbranch-protection=none)

set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/rewrite/runtime_image.cpp DIRECTORY ${PROJECT_SOURCE_DIR}
  PROPERTY COMPILE_DEFINITIONS TEMPER_RUNTIME_DIR="${CMAKE_CURRENT_BINARY_DIR}")
