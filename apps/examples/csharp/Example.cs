// Divides an array by a scalar and filters a volume, while the garbage collector does its worst.
//   mcs Example.cs Volfilter.cs && mono Example.exe
using System;
using System.Linq;
using System.Threading;
using Volfilter;

static class Example {
    const string Source = @"
        kernel void divide(global const float* values, float divisor, global float* quotients) {
            quotients[get_global_id(0)] = values[get_global_id(0)] / divisor;
        }";

    static void Collect() {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        for (int i = 0; i < 64; ++i) GC.KeepAlive(new byte[1 << 18]);  // overwrites whatever was freed
        GC.Collect();
    }

    // After this, nothing in C# refers to the kernel or its input.
    static Future StartDividing(float[] quotients) {
        float[] values = Enumerable.Range(0, quotients.Length).Select(i => (float)i).ToArray();
        using (Kernel divide = Kernel.FromSource(Source, "divide"))
        using (FloatBuffer input = FloatBuffer.View(values), output = FloatBuffer.View(quotients)) {
            Collect();
            return divide.Launch(values.Length, input, 4f, output);
        }
    }

    static bool Divides() {
        var quotients = new float[1000];
        using (Future done = StartDividing(quotients)) {
            Collect();
            done.Get();
        }
        return quotients.Select((quotient, i) => Math.Abs(quotient - i / 4f) < 1e-4).All(right => right);
    }

    // A ramp along x, with specks that a median removes.
    static Future StartFiltering() {
        var voxels = new byte[32, 48, 64];
        for (int z = 0; z < 32; ++z)
            for (int y = 0; y < 48; ++y)
                for (int x = 0; x < 64; ++x) voxels[z, y, x] = (byte)((x + 3 * y + 9 * z) % 29 == 0 ? 255 : x);

        using (Pipeline median = Pipeline.Parse("median", "2mm"))
        using (Volume volume = Volume.View(voxels)) {
            volume.SetSpacing(2, 2, 2);
            return median.RunAsync(volume);
        }
    }

    static bool Filters() {
        using (Future running = StartFiltering()) {
            Collect();
            using (Volume result = running.Get()) {
                byte[] voxels = result.ToBytes();
                return voxels.Length == 32 * 48 * 64 &&
                       voxels.Select((value, i) => Math.Abs(value - i % 64) <= 1).All(right => right);
            }
        }
    }

    static bool Refuses() {
        try {
            Pipeline.Parse("gaussian", "2");
            return false;
        } catch (VolfilterException error) {
            return error.Status == 2 && error.Message.Contains("2mm or 2vox");
        }
    }

    static bool Shown(string what, bool right) {
        Console.WriteLine($"{what}: {right}");
        return right;
    }

    static int Main() {
        bool right = Shown("divided", Divides()) & Shown("filtered", Filters()) & Shown("refused", Refuses());
        return right & Shown("arrays released", SpinWait.SpinUntil(() => Pins.Count == 0, 60000)) ? 0 : 1;
    }
}
