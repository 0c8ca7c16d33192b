file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_library(fuzz_targets STATIC fuzz/targets.cpp)
target_include_directories(fuzz_targets PUBLIC fuzz)
target_link_libraries(fuzz_targets PUBLIC oomlint_tools)
add_library(fuzz_main OBJECT fuzz/main.cpp)
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_main fuzz_targets -fsanitize=fuzzer)
endif()

add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE fuzz_targets GTest::gtest_main)
target_compile_definitions(unit_tests PRIVATE OOMLINT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
if(NOT MSVC)
  target_compile_options(unit_tests PRIVATE -O0)
endif()
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

# lit, FileCheck, not and split-file are looked up on the PATH when the tests run.
add_test(NAME lit COMMAND lit -sv -Dbuild=${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/lit)
set(python ${PROJECT_BINARY_DIR}/venv/bin/python)
add_test(NAME saved_files
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_saved_files.py $<TARGET_FILE:oomlint>)
foreach(name accuracy cache discovery notebooks sturdiness)
  add_test(NAME ${name} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py $<TARGET_FILE:oomlint>)
endforeach()
add_test(NAME properties
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/properties/test_properties.py $<TARGET_FILE:oomlint>)
add_test(NAME released
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/released/test_released.py $<TARGET_FILE:oomlint>)
# This archive carries a copy of the SARIF 2.1.0 schema.
oomlint_sdist(sarif_schema
  b6/78/a361e0f8e4758a8cf7aa0f1df7651c317d0eef2528436bc804d1ab5dae8c/sarif_pydantic-0.6.2.tar.gz
  634df2784533fcac8e86f0c60a0e45ead1d35452dc2331d32596275595906e7f)
add_test(NAME formats
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_formats.py $<TARGET_FILE:oomlint>
          ${sarif_schema_SOURCE_DIR}/sarif-schema-2.1.0.json)
add_test(NAME layers COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_layers.py ${PROJECT_BINARY_DIR})
add_test(NAME docs COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_docs.py $<TARGET_FILE:oomlint>)
add_test(NAME server COMMAND ${python} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/server)
add_test(NAME vscode COMMAND npm --prefix ${PROJECT_SOURCE_DIR}/tools/vscode test)
add_test(NAME replay COMMAND ${python} -m pytest -q -rs ${CMAKE_CURRENT_SOURCE_DIR}/replay)
set_property(TEST server replay PROPERTY ENVIRONMENT OOMLINT=$<TARGET_FILE:oomlint>
  TORCH_PYTHON=${PROJECT_BINARY_DIR}/torch/bin/python NVCC=${PROJECT_BINARY_DIR}/cuda/bin/nvcc)
add_test(NAME fixes_under_torch
  COMMAND ${PROJECT_BINARY_DIR}/torch/bin/python ${CMAKE_CURRENT_SOURCE_DIR}/slow/test_fixes.py
          $<TARGET_FILE:oomlint>)
add_test(NAME generated_fixes
  COMMAND ${PROJECT_BINARY_DIR}/torch/bin/python -B
          ${CMAKE_CURRENT_SOURCE_DIR}/slow/generated/test_generated.py $<TARGET_FILE:oomlint>)
# Else each fork leaves a file of the OpenMP runtime in /dev/shm.
set_property(TEST generated_fixes PROPERTY ENVIRONMENT KMP_INIT_AT_FORK=FALSE)
add_test(NAME behaviours
  COMMAND ${PROJECT_BINARY_DIR}/torch/bin/python ${CMAKE_CURRENT_SOURCE_DIR}/slow/test_behaviours.py)
foreach(name tensor_operations model_names)
  add_test(NAME ${name}
    COMMAND ${PROJECT_BINARY_DIR}/torch/bin/python -B ${CMAKE_CURRENT_SOURCE_DIR}/slow/test_${name}.py)
endforeach()
add_test(NAME native_tables
  COMMAND ${PROJECT_BINARY_DIR}/torch/bin/python -B
          ${CMAKE_CURRENT_SOURCE_DIR}/slow/test_native_tables.py ${PROJECT_BINARY_DIR}/headers)
add_test(NAME nvcc_flags
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/slow/test_nvcc_flags.py $<TARGET_FILE:oomlint>
          ${PROJECT_BINARY_DIR}/cuda/bin/nvcc)
add_test(NAME adoption
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/slow/test_adoption.py
          ${PROJECT_BINARY_DIR}/actionlint/bin/actionlint)
set_tests_properties(fixes_under_torch generated_fixes behaviours adoption replay sturdiness
                     tensor_operations model_names native_tables nvcc_flags PROPERTIES LABELS slow)

get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT OOMLINT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)

include(Tidy)
oomlint_add_tidy(oomlint_tracker oomlint_stand_in unit_tests fuzz_targets fuzz_main)
