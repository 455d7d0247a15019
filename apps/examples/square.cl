kernel void square(global const float* values, uint count, global float* squares) {
    const size_t i = get_global_id(0);
    if (i < count) squares[i] = values[i] * values[i];
}
