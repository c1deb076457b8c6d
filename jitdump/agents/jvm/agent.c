// SPDX-License-Identifier: MIT
/*
 * A JVMTI agent that writes a jitdump: -agentpath:perfcy-jvm.so[=FOLDER]. PERFCY_JITDUMP_DIR
 * overrides the folder. Whatever goes wrong, it lets the JVM start and prints nothing.
 */
#include "compilation.h"

#include <pthread.h>
#include <stdlib.h>

/* JVMTI's callbacks take no context of ours. */
static struct {
	pthread_mutex_t lock;
	struct perfcy_jit *jit;
	struct methods methods;
	struct key_table loaded; /* from the address of code to its method's id */
} agent = { PTHREAD_MUTEX_INITIALIZER };

static void write_method(jmethodID id, struct compilation compilation)
{
	void **occupant = key_table_value(&agent.loaded, compilation.code);

	if (!occupant || *occupant == id)
		return; /* the replay of an event that came already */
	*occupant = id;
	agent.methods.epoch++;
	compilation.method = methods_get(&agent.methods, id);
	if (!compilation.method)
		return;
	struct perfcy_function *function =
		perfcy_function_begin(agent.jit, compilation.method->name);

	compilation_describe(&compilation, &agent.methods, function);
	perfcy_function_load(function, compilation.code, compilation.size);
}

static void JNICALL on_method_load(jvmtiEnv *jvmti, jmethodID id, jint size, const void *code,
				   jint map_length, const jvmtiAddrLocationMap *map,
				   const void *compile_info)
{
	pthread_mutex_lock(&agent.lock);
	if (perfcy_jit_is_on(agent.jit))
		write_method(id, (struct compilation){ NULL, code, size, compile_info });
	pthread_mutex_unlock(&agent.lock);
}

static void JNICALL on_method_unload(jvmtiEnv *jvmti, jmethodID id, const void *code)
{
	pthread_mutex_lock(&agent.lock);
	void **occupant = key_table_value(&agent.loaded, code);

	if (occupant && *occupant == id)
		*occupant = NULL;
	pthread_mutex_unlock(&agent.lock);
}

/* Stubs, adapters and the one called "Interpreter". */
static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
	perfcy_function_load(perfcy_function_begin(agent.jit, name), code, size);
}

/* Events wait in a queue that is dropped at exit, and none is sent early in start-up. */
static void JNICALL replay_methods(jvmtiEnv *jvmti, JNIEnv *jni)
{
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

static void JNICALL on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	replay_methods(jvmti, jni);
}

/* None of them changes what the JVM compiles. Each is asked for alone, since any may be refused. */
static void add_capabilities(jvmtiEnv *jvmti)
{
	static const jvmtiCapabilities wanted[] = {
		{ .can_generate_compiled_method_load_events = 1 },
		{ .can_get_bytecodes = 1 },
		{ .can_get_constant_pool = 1 },
		{ .can_get_line_numbers = 1 },
		{ .can_get_source_file_name = 1 },
	};

	for (size_t i = 0; i < sizeof(wanted) / sizeof(wanted[0]); i++)
		(*jvmti)->AddCapabilities(jvmti, &wanted[i]);
}

static void enable_events(jvmtiEnv *jvmti)
{
	static const jvmtiEvent events[] = {
		JVMTI_EVENT_COMPILED_METHOD_LOAD,
		JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
		JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
		JVMTI_EVENT_VM_INIT,
		JVMTI_EVENT_VM_DEATH,
	};
	static const jvmtiEventCallbacks callbacks = {
		.CompiledMethodLoad = on_method_load,
		.CompiledMethodUnload = on_method_unload,
		.DynamicCodeGenerated = on_stub,
		.VMInit = on_start,
		.VMDeath = replay_methods,
	};

	(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
	for (size_t i = 0; i < sizeof(events) / sizeof(events[0]); i++)
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
}

/* NULL if the agent is off, or was running already. */
static jvmtiEnv *start(JavaVM *vm, const char *option)
{
	const char *folder = getenv("PERFCY_JITDUMP_DIR");
	struct perfcy_jit_options options = { sizeof(options),
					      folder && *folder ? folder : option };
	jvmtiEnv *jvmti;

	if (agent.jit || !options.directory || !*options.directory)
		return NULL;
	agent.jit = perfcy_jit_open(&options);
	if (!perfcy_jit_is_on(agent.jit) ||
	    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_1) != JNI_OK)
		return NULL;
	methods_init(&agent.methods, jvmti, options.directory);
	add_capabilities(jvmti);
	enable_events(jvmti);
	return jvmti;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	start(vm, options);
	return JNI_OK;
}

/* jcmd PID JVMTI.agent_load perfcy-jvm.so FOLDER */
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	jvmtiEnv *jvmti = start(vm, options);

	if (jvmti) {
		(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
		replay_methods(jvmti, NULL);
	}
	return perfcy_jit_is_on(agent.jit) ? JNI_OK : JNI_ERR;
}
