# Another project that uses petrecon: an installed one, or the git repository at PETRECON_URL.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

if(PETRECON_URL)
  include(FetchContent)
  FetchContent_Declare(petrecon GIT_REPOSITORY ${PETRECON_URL} GIT_TAG ${PETRECON_TAG})
  FetchContent_MakeAvailable(petrecon)
else()
  find_package(petrecon 0.1 REQUIRED)
endif()

add_executable(reconstruct reconstruct.c)
target_link_libraries(reconstruct PRIVATE petrecon::petrecon m)
add_executable(relinked relinked.c)
target_link_libraries(relinked PRIVATE petrecon::parallelproj_cuda)
