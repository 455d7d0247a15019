// The part of volfilter.h that Example.cs uses. The rest is declared in the same way.
using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Volfilter {

public class VolfilterException : Exception {
    public readonly int Status;
    public VolfilterException(int status, string message) : base(message) { Status = status; }
}

// A SafeHandle cannot be collected during a call, and its finalizer frees the handle.
public abstract class Handle : SafeHandle {
    readonly Action<IntPtr> free;
    protected Handle(Action<IntPtr> free) : base(IntPtr.Zero, true) { this.free = free; }
    public override bool IsInvalid => handle == IntPtr.Zero;
    protected override bool ReleaseHandle() {
        free(handle);
        return true;
    }
}

// The library holds a pin until it lets go of the array, which may be long after the handle is gone.
public static class Pins {
    static int count;
    public static int Count => Volatile.Read(ref count);

    // Static, or the collector would take the delegate while the library still has its address.
    internal static readonly Native.Callback Release = context => {
        GCHandle.FromIntPtr(context).Free();
        Interlocked.Decrement(ref count);
    };

    internal static IntPtr Pin(Array array, out IntPtr context) {
        GCHandle pin = GCHandle.Alloc(array, GCHandleType.Pinned);
        Interlocked.Increment(ref count);
        context = GCHandle.ToIntPtr(pin);
        return pin.AddrOfPinnedObject();
    }
}

public sealed class Volume : Handle {
    Volume() : base(Native.volfilter_volume_free) {}

    // No copy is made. The array is indexed [z, y, x].
    public static Volume View(byte[,,] voxels) {
        long[] sizes = {voxels.GetLength(2), voxels.GetLength(1), voxels.GetLength(0)};
        IntPtr data = Pins.Pin(voxels, out IntPtr pin);
        Native.Check(Native.volfilter_volume_view_const(data, Native.UInt8, sizes, (UIntPtr)3, Pins.Release, pin,
                                                        out Volume volume));
        return volume;
    }

    public void SetSpacing(double x, double y, double z) =>
        Native.Check(Native.volfilter_volume_set_spacing(this, new[] {x, y, z}));

    public byte[] ToBytes() {
        var bytes = new byte[checked((int)Native.volfilter_volume_bytes(this))];
        Marshal.Copy(Native.volfilter_volume_data(this), bytes, 0, bytes.Length);
        GC.KeepAlive(this);  // the address is good only while the handle lives
        return bytes;
    }
}

public sealed class Future : Handle {
    Future() : base(Native.volfilter_future_free) {}

    // Waits. Work that gives no volume gives null.
    public Volume Get() {
        Native.Check(Native.volfilter_future_get(this, out Volume result));
        return result.IsInvalid ? null : result;
    }
}

public sealed class Pipeline : Handle {
    Pipeline() : base(Native.volfilter_pipeline_free) {}

    public static Pipeline Parse(params string[] words) {
        Native.Check(Native.volfilter_pipeline_parse(words, (UIntPtr)words.Length, IntPtr.Zero, out Pipeline made));
        return made;
    }

    public Future RunAsync(Volume input) {
        Native.Check(Native.volfilter_run_async(this, input, IntPtr.Zero, out Future future));
        return future;
    }
}

public sealed class FloatBuffer : Handle {
    FloatBuffer() : base(Native.volfilter_buffer_free) {}

    // No copy is made. Once a kernel's future is ready, the array holds what it wrote.
    public static FloatBuffer View(float[] values) {
        IntPtr data = Pins.Pin(values, out IntPtr pin);
        Native.Check(Native.volfilter_buffer_view(data, Native.Float32, (UIntPtr)values.Length, Pins.Release, pin,
                                                  IntPtr.Zero, out FloatBuffer buffer));
        return buffer;
    }
}

sealed class Arguments : Handle {
    Arguments() : base(Native.volfilter_arguments_free) {}

    public void Add(object value) {
        if (value is FloatBuffer) Native.Check(Native.volfilter_arguments_add_buffer(this, (FloatBuffer)value));
        else if (value is float) Native.Check(Native.volfilter_arguments_add_float(this, (float)value));
        else if (value is int) Native.Check(Native.volfilter_arguments_add_integer(this, (int)value));
        else throw new ArgumentException($"a kernel takes buffers, floats and ints, not {value?.GetType()}");
    }
}

public sealed class Kernel : Handle {
    Kernel() : base(Native.volfilter_kernel_free) {}

    public static Kernel FromSource(string source, string name) {
        Native.Check(Native.volfilter_kernel_new(source, name, null, IntPtr.Zero, out Kernel kernel));
        return kernel;
    }

    public Future Launch(long count, params object[] values) {
        Native.Check(Native.volfilter_arguments_new(out Arguments arguments));
        using (arguments) {
            foreach (object value in values) arguments.Add(value);
            Native.Check(Native.volfilter_kernel_launch(this, new[] {count}, null, (UIntPtr)1, arguments,
                                                        out Future future));
            return future;
        }
    }
}

static class Native {
    const string Library = "volfilter";
    public const int UInt8 = 0, Float32 = 6;

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    public delegate void Callback(IntPtr context);

    // Texts come back as IntPtr: the marshaller would free a string, and these are the library's.
    public static void Check(int status) {
        if (status != 0) throw new VolfilterException(status, Marshal.PtrToStringAnsi(volfilter_error_message()));
    }

    [DllImport(Library)] static extern IntPtr volfilter_error_message();

    [DllImport(Library)] public static extern int volfilter_volume_view_const(
        IntPtr data, int type, long[] sizes, UIntPtr axes, Callback release, IntPtr context, out Volume volume);
    [DllImport(Library)] public static extern int volfilter_volume_set_spacing(Volume volume, double[] spacing);
    [DllImport(Library)] public static extern UIntPtr volfilter_volume_bytes(Volume volume);
    [DllImport(Library)] public static extern IntPtr volfilter_volume_data(Volume volume);
    [DllImport(Library)] public static extern void volfilter_volume_free(IntPtr volume);

    [DllImport(Library)] public static extern int volfilter_pipeline_parse(
        string[] words, UIntPtr count, IntPtr options, out Pipeline pipeline);
    [DllImport(Library)] public static extern int volfilter_run_async(
        Pipeline pipeline, Volume input, IntPtr options, out Future future);
    [DllImport(Library)] public static extern void volfilter_pipeline_free(IntPtr pipeline);

    [DllImport(Library)] public static extern int volfilter_future_get(Future future, out Volume result);
    [DllImport(Library)] public static extern void volfilter_future_free(IntPtr future);

    [DllImport(Library)] public static extern int volfilter_buffer_view(
        IntPtr data, int type, UIntPtr count, Callback release, IntPtr context, IntPtr options,
        out FloatBuffer buffer);
    [DllImport(Library)] public static extern void volfilter_buffer_free(IntPtr buffer);

    [DllImport(Library)] public static extern int volfilter_arguments_new(out Arguments arguments);
    [DllImport(Library)] public static extern int volfilter_arguments_add_buffer(Arguments to, FloatBuffer buffer);
    [DllImport(Library)] public static extern int volfilter_arguments_add_float(Arguments to, float value);
    [DllImport(Library)] public static extern int volfilter_arguments_add_integer(Arguments to, long value);
    [DllImport(Library)] public static extern void volfilter_arguments_free(IntPtr arguments);

    [DllImport(Library)] public static extern int volfilter_kernel_new(
        string source, string name, string compilerOptions, IntPtr options, out Kernel kernel);
    [DllImport(Library)] public static extern int volfilter_kernel_launch(
        Kernel kernel, long[] grid, long[] group, UIntPtr dimensions, Arguments arguments, out Future future);
    [DllImport(Library)] public static extern void volfilter_kernel_free(IntPtr kernel);
}

}
