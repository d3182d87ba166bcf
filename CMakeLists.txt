cmake_minimum_required(VERSION 3.16.3...3.28 FATAL_ERROR)

project(TSShapeSeg)

# example.com stands in for the repository's address, here and in Resources/TSShapeSeg.json, until it is published.
set(EXTENSION_HOMEPAGE "https://example.com/TSShapeSeg")
set(EXTENSION_CONTRIBUTORS "The TSShapeSeg developers")
set(EXTENSION_DESCRIPTION "Outline lesions with weak edges and irregular shapes in one click, and measure lesion load. Research software, not a medical device.")
set(EXTENSION_ICONURL "https://example.com/TSShapeSeg/Resources/TSShapeSeg.png")
set(EXTENSION_SCREENSHOTURLS "https://example.com/TSShapeSeg/Resources/outline.png https://example.com/TSShapeSeg/Resources/trace.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(TSShapeSeg)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
