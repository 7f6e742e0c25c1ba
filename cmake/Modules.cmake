find_package(OpenMP REQUIRED COMPONENTS C)

# Gives a target the language standards, warnings and include root that all our code shares.
function(petrecon_configure target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_EXTENSIONS OFF CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/library/include)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE
    PETRECON_WITH_CUDA=${PETRECON_WITH_CUDA} PETRECON_VERSION="${PROJECT_VERSION}")
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wvla;-fno-math-errno>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
  if(PETRECON_WERROR)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:C>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
  endif()
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C m)
endfunction()

# petrecon_module(NAME FOLDER...) makes a static library of the sources in and below those folders.
# With CUDA, each *_kernels.h is compiled once more by nvcc: see core/parallel.h.
function(petrecon_module name)
  add_library(${name} STATIC)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    target_sources(${name} PRIVATE ${sources})
    if(PETRECON_WITH_CUDA)
      file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${folder}/*.cu ${folder}/*_kernels.h)
      set_source_files_properties(${kernels} PROPERTIES LANGUAGE CUDA)
      target_sources(${name} PRIVATE ${kernels})
    endif()
  endforeach()
  petrecon_configure(${name})
endfunction()
