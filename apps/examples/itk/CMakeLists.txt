# An ordinary ITK project, which builds on its own against an installed volfilter.
cmake_minimum_required(VERSION 3.22)
project(speed_up LANGUAGES C CXX)

find_package(ITK REQUIRED COMPONENTS ITKSmoothing ITKIOImageBase ITKIONIFTI ITKIOMeta ITKIONRRD)
include(${ITK_USE_FILE})
find_package(volfilter REQUIRED)

add_executable(speed_up speed_up.cpp)
target_link_libraries(speed_up PRIVATE ${ITK_LIBRARIES} volfilter::itk)
