import numpy as np
import onnxruntime

import kerode


def test_a_moving_front_is_exported(fitted, tube, tmp_path):
    assert "flow" in fitted.method_
    (path,) = kerode.export(fitted, tmp_path / "tube.onnx")
    (found,) = onnxruntime.InferenceSession(path).run(None, {"x": tube.new})
    expected = fitted.predict(tube.new)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6 * expected.std())
