# tree-sitter and its Python grammar, built from hash-checked source archives on PyPI.
include(FetchContent)

set(OOMLINT_PYPI_FILES "https://files.pythonhosted.org/packages"
    CACHE STRING "Where PyPI's files are served; set it to use a mirror")

macro(oomlint_sdist name path sha256)
  # SOURCE_SUBDIR names a folder that does not exist, so that the archive's own build is not run.
  FetchContent_Declare(${name} URL ${OOMLINT_PYPI_FILES}/${path} URL_HASH SHA256=${sha256}
                       DOWNLOAD_EXTRACT_TIMESTAMP ON SOURCE_SUBDIR unused)
  FetchContent_MakeAvailable(${name})
endmacro()

oomlint_sdist(ts_runtime
  66/7c/0350cfc47faadc0d3cf7d8237a4e34032b3014ddf4a12ded9933e1648b55/tree-sitter-0.25.2.tar.gz
  fe43c158555da46723b28b52e058ad444195afd1db3ca7720c59a254544e9c20)
oomlint_sdist(ts_grammar
  b8/8b/c992ff0e768cb6768d5c96234579bf8842b3a633db641455d86dd30d5dac/tree_sitter_python-0.25.0.tar.gz
  b13e090f725f5b9c86aa455a268553c65cadf325471ad5b65cd29cac8a1a68ac)
# The 0.25.0 archive lacks scanner.c. The one in 0.23.6 has the same tokens, apart from t-strings.
oomlint_sdist(ts_scanner
  1c/30/6766433b31be476fda6569a3a374c2220e45ffee0bff75460038a57bf23b/tree_sitter_python-0.23.6.tar.gz
  354bfa0a2f9217431764a631516f85173e9711af2c13dbd796a8815acfe505d9)

set(ts_lib ${ts_runtime_SOURCE_DIR}/tree_sitter/core/lib)
add_library(tree_sitter STATIC ${ts_lib}/src/lib.c)
target_include_directories(tree_sitter SYSTEM PUBLIC ${ts_lib}/include PRIVATE ${ts_lib}/src)
target_compile_definitions(tree_sitter PRIVATE _POSIX_C_SOURCE=200112L _DEFAULT_SOURCE _DARWIN_C_SOURCE)
target_compile_options(tree_sitter PRIVATE -fexceptions) # Our allocator throws through it.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(tree_sitter PRIVATE --param=early-inlining-insns=9) # against a GCC bug
endif()

add_library(tree_sitter_python STATIC
  ${ts_grammar_SOURCE_DIR}/src/parser.c ${ts_scanner_SOURCE_DIR}/src/scanner.c)
target_include_directories(tree_sitter_python PRIVATE ${ts_grammar_SOURCE_DIR}/src)
target_link_libraries(tree_sitter_python PUBLIC tree_sitter)
set_target_properties(tree_sitter tree_sitter_python PROPERTIES C_STANDARD 11)
