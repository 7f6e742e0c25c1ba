petrecon_module(petrecon_projectors .)
target_link_libraries(petrecon_projectors PUBLIC petrecon_core)
# Lets the compiler vectorise loops that choose between two values.
set_source_files_properties(slabs/cpu.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

# The CPU's sheet loops are compiled again for wider vectors; sheets/cpu.c chooses at run time.
set_source_files_properties(sheets/lanes.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_options -mavx2 -mfma)
  set(avx512_options -mavx512f -mavx512dq -mfma -mprefer-vector-width=512)
  foreach(set avx2 avx512)
    add_library(petrecon_sheets_${set} OBJECT sheets/lanes.c)
    petrecon_configure(petrecon_sheets_${set})
    target_compile_options(petrecon_sheets_${set} PRIVATE ${${set}_options})
    target_compile_definitions(petrecon_sheets_${set} PRIVATE SHEET_LANES_NAME=sheet_lanes_${set})
    target_sources(petrecon_projectors PRIVATE $<TARGET_OBJECTS:petrecon_sheets_${set}>)
  endforeach()
  set_source_files_properties(sheets/cpu.c PROPERTIES COMPILE_DEFINITIONS SHEET_LANES_X86)
endif()
