import pytest

pytest.register_assert_rewrite("answers", "product", "recorder")
