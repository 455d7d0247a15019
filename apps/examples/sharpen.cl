#pragma volfilter reach 1vox
#pragma volfilter parameter amount 1

float filter(VF_VOLUME, float amount) {
    const float around = vf_at(-1, 0, 0) + vf_at(1, 0, 0) + vf_at(0, -1, 0) + vf_at(0, 1, 0) +
                         vf_at(0, 0, -1) + vf_at(0, 0, 1);
    return vf_at(0, 0, 0) + amount * (vf_at(0, 0, 0) - around / 6);
}
