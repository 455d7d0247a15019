// The least that an OpenCL program does: it starts, and runs one kernel from the binary that it keeps in a
// file.
#include <CL/opencl.hpp>
#include <fstream>
#include <iostream>
#include <iterator>

int main(int argc, char** argv) try {
    if (argc != 2) throw std::invalid_argument("give a file for the binary");
    const cl::Context context = cl::Context::getDefault();
    std::ifstream file(argv[1], std::ios::binary);
    const cl::Program::Binaries kept{{std::istreambuf_iterator<char>(file), {}}};
    const cl::Program program = file ? cl::Program(context, {cl::Device::getDefault()}, kept)
                                     : cl::Program("kernel void set(global int* to) { *to = 7; }");
    program.build();
    const cl::Buffer buffer(CL_MEM_WRITE_ONLY, sizeof(cl_int));
    cl::KernelFunctor<cl::Buffer>(program, "set")(cl::EnqueueArgs(cl::NDRange(1), cl::NDRange(1)), buffer);
    cl_int result = 0;
    cl::enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof result, &result);
    if (!file) {
        const std::vector<unsigned char> binary = program.getInfo<CL_PROGRAM_BINARIES>().front();
        std::ofstream(argv[1], std::ios::binary) << std::string(binary.begin(), binary.end());
    }
    return result == 7 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "volfilter-bare: " << error.what() << '\n';
    return 1;
}
