/* Runs Python from its shared library, as uWSGI does. */

extern const char PyCode_Type[], PyUnicode_Type[], PyBytes_Type[], PyDict_Type[];
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
	/* Naming them makes the loader move them out of the library. */
	const char *volatile types[] = { PyCode_Type, PyUnicode_Type, PyBytes_Type, PyDict_Type };
	return types[0] ? Py_BytesMain(argc, argv) : 1;
}
